"""The form for alarm settings, during a test or for a replay."""

from collections.abc import Callable

from PySide6.QtWidgets import QWidget

from labapp.gui.forms.form import Form, optional_number
from labapp.gui.widgets import button
from labapp.rig import AlarmSettings, checked

_NAMES = {
    "warning_limit_ma": "Warn above (mA)",
    "watch_limit_ma": "Watch above (mA)",
    "forecast_limit_ma": "Warn on a forecast above (mA)",
    "arcing_percent": "Sustained arcing: swing (%)",
    "arcing_window_s": "Sustained arcing: over (s)",
    "violent_percent": "Violent arcing: swing (%)",
    "violent_window_s": "Violent arcing: over (s)",
    "onset_percent": "Arcing out of a calm: swing (%)",
    "high_percent": "A current stays high above a rise of (%)",
    "flicker_steps": "Ignore flicker up to (recorder steps)",
    "growth_percent": "Watch on a rise of (%)",
    "baseline_s": "…over the level of the last (s)",
    "surprise_percent": "Watch above the forecast band by (%)",
    "harmonic_percent": "Dry bands: 3rd harmonic (%)",
    "crest_factor": "Discharges: peak over RMS",
    "hold_s": "Clear after a calm of (s)",
    "voltage_tolerance_percent": "Voltage tolerance (%)",
}


class LimitsForm(Form):
    """Every alarm setting. An empty fixed limit is off."""

    def __init__(
        self,
        parent: QWidget,
        settings: AlarmSettings,
        action: str,
        then: Callable[[AlarmSettings], object],
    ) -> None:
        super().__init__(parent, "Alarm settings", action)
        self._then = then
        self.edits = {
            key: self.field(name, hint="off" if "limit" in key else "")
            for key, name in _NAMES.items()
        }
        self.buttons.insertWidget(0, button("Defaults", lambda: self._fill(AlarmSettings())))
        self._fill(settings)

    def _fill(self, settings: AlarmSettings) -> None:
        for key, value in settings:
            self.edits[key].setText("" if value is None else f"{value:g}")

    def submit(self) -> None:
        values = {key: optional_number(edit) for key, edit in self.edits.items()}
        self._then(checked(values, AlarmSettings, "Not accepted"))
