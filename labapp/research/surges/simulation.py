"""A simulated coastal site. docs/surges.md states the model; no figure from it is evidence."""

import numpy as np
import pandas as pd
from scipy.signal import lfilter

from labapp.core import Floats, UserError
from labapp.research.surges.hours import COUNTS, Hours, level_of
from labapp.rig.settings import SurgeSettings

_SEA_DEG = 270
_SURGES_AN_HOUR = 20


def coastal_weather(hours: int, seed: int) -> pd.DataFrame:
    """Return hourly weather with seasons, days, spells and showers."""
    random, hour = np.random.default_rng(seed), np.arange(hours)

    def spell(length_h: float) -> Floats:
        keep = np.exp(-1 / length_h)
        return np.asarray(
            lfilter([np.sqrt(1 - keep**2)], [1, -keep], random.standard_normal(hours))
        )

    summer, noon = -np.cos(2 * np.pi * hour / 8766), -np.cos(2 * np.pi * (hour - 2) / 24)
    low, showers = spell(48), spell(3)
    rain_mm = (4 * (0.7 * low + 0.7 * showers + 0.2 * summer - 1.6)).clip(min=0)
    angle = np.radians(_SEA_DEG + 80 * spell(24) + 40 * summer)
    weather = {
        "temperature": 22 + 6 * summer + 3 * noon + 1.5 * spell(72),
        "humidity": (77 - 11 * noon + 5 * low + 6 * spell(12) + 15 * (rain_mm > 0)).clip(25, 100),
        "rain": rain_mm,
        "wind": (4 - summer + noon + 2 * spell(18) + 0.5 * low).clip(min=0),
        "wind_dir_sin": np.sin(angle),
        "wind_dir_cos": np.cos(angle),
        "pressure": 1013 - 5 * low - 3 * summer,
    }
    return pd.DataFrame(weather, pd.date_range("2020-01-01", periods=hours, freq="h"))


def with_surges(weather: pd.DataFrame, seed: int) -> Hours:
    """Derive surges from salt that the wind deposits, damp wets and rain washes off."""
    humidity, rain_mm, wind = (
        _column(weather, words) for words in ("hum|umid", "rain|precip", "wind(?!.*dir)|vento")
    )
    sines, cosines = (weather.filter(regex=f"_{part}$") for part in ("sin", "cos"))
    onshore = np.ones(len(weather))
    if len(sines.columns):
        sea = np.radians(_SEA_DEG)
        onshore = (
            (sines.iloc[:, 0] * np.sin(sea) + cosines.iloc[:, 0] * np.cos(sea))
            .to_numpy()
            .clip(min=0)
        )
    arriving = (0.15 + onshore) * (wind / (wind.mean() or 1)) ** 2
    salt, wet, conductance = 0.0, 0.0, np.empty(len(weather))
    for n in range(len(weather)):
        salt = (salt + arriving[n] / 60) * np.exp(-1 / 100 - rain_mm[n] / 6)
        damp = 1.0 if rain_mm[n] > 0 else 1 / (1 + np.exp((88 - humidity[n]) / 3))
        wet += (damp - wet) / 2
        conductance[n] = salt * wet

    random, settings = np.random.default_rng([seed, 1]), SurgeSettings()
    peaks_ma = 0.05 + 1.5 * conductance[:, None] * random.lognormal(
        0, 0.2, (len(weather), 1)
    ) * random.lognormal(0, 0.3, (len(weather), _SURGES_AN_HOUR))
    bins = np.searchsorted(settings.edges_ma, peaks_ma, "right")
    counts = np.stack([(bins == n).sum(axis=1) for n in range(1, len(COUNTS) + 1)], axis=1)
    surges = pd.DataFrame(counts, weather.index, list(COUNTS))
    surges.insert(0, "level", level_of(counts, settings.least_count))
    return Hours(surges.join(weather), simulated=True)


def _column(weather: pd.DataFrame, words: str) -> Floats:
    found = weather.filter(regex=f"(?i){words}")
    if not len(found.columns):
        raise UserError(
            f"The weather has no column whose name matches {words!r}, which the model needs."
        )
    return found.iloc[:, 0].ffill().bfill().to_numpy()
