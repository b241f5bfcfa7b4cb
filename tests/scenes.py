"""A bench of waveforms with known flashovers, which shares no code with labapp's simulator."""

import numpy as np
from nptdms import ChannelObject, TdmsWriter

from labapp.core import Records
from labapp.measure import Measurer
from labapp_drivers import Stream
from support import new_monitor, rig_with

TEST_KV, RATIO = 8.66, 2000


class Scene:
    """Times are in seconds. Levels, hum, noise, phases and the mains come from the seed."""

    def __init__(self, seconds, seed=0, positions=3, divider=True, **wiring):
        self.random = random = np.random.default_rng(seed)
        self.divider, self.mains_hz = divider, (50, 60)[seed % 2]
        self.rate_hz = wiring.get("rate_hz", 2000)
        self.shunt_ohm, self.clamp_v = wiring.get("shunt_ohm", 1000), wiring.get("clamp_v", 15)
        self.hum_v, self.noise_v = wiring.get("hum_v", random.uniform(0.001, 0.004)), 0.003
        self.time_s = np.arange(round(seconds * self.rate_hz)) / self.rate_hz
        self.voltage = np.ones(len(self.time_s))  # of the test voltage
        self.leakage_ma = random.uniform(0.08, 0.3, (positions, 1)) * self.voltage
        self.pulses_ma, self.short_ma = np.zeros((2, *self.leakage_ma.shape))
        self.collapse_to = 0.1
        self.flashovers_s = [[] for _ in range(positions)]

    def during(self, start_s, end_s=None):
        return slice(round(start_s * self.rate_hz), end_s and round(end_s * self.rate_hz))

    def flash(self, index, near_s, cycles=None, short_ma=5000):
        """Short a position within a second of `near_s`, and return when the arc goes out."""
        start_s = near_s + self.random.uniform(0, 1)
        end_s = start_s + (cycles or self.random.uniform(2, 30)) / self.mains_hz
        self.short_ma[index, self.during(start_s, end_s)] = short_ma
        self.flashovers_s[index].append(start_s)
        return end_s

    def open(self, index, start_s, end_s=None):
        self.leakage_ma[index, self.during(start_s, end_s)] = 0

    def off(self, start_s, end_s=None):
        self.voltage[self.during(start_s, end_s)] = 0

    def arc(self, index, start_s):
        """Let a level swing by about a tenth from second to second, until the end."""
        unrest = np.convolve(self.random.normal(0, 0.07, int(self.time_s[-1]) + 2), [1, 1], "valid")
        rest = self.during(start_s)
        self.leakage_ma[index, rest] *= np.exp(unrest[self.time_s[rest].astype(int)])

    def volts(self):
        random = np.random.default_rng(1)
        angle = 2 * np.pi * (self.mains_hz + 0.04) * self.time_s
        left = self.voltage * np.where(self.short_ma.any(axis=0), self.collapse_to, 1)
        near_crest = np.abs(np.sin(angle)) > 0.75
        current_ma = left * (self.leakage_ma * np.sin(angle + 0.9))
        current_ma += left * self.pulses_ma * np.sin(angle) * near_crest
        current_ma += self.voltage * self.short_ma * np.sin(angle - 1.3)
        volts = (np.sqrt(2) * current_ma * self.shunt_ohm / 1000).clip(-self.clamp_v, self.clamp_v)
        if self.divider:
            volts = np.vstack([volts, np.sqrt(2) * 1000 * TEST_KV / RATIO * left * np.sin(angle)])
        volts = volts + 0.002 * np.roll(volts, 1, axis=0) * (
            len(volts) > 1
        )  # a multiplexer's ghost
        volts += np.sqrt(2) * self.hum_v * np.sin(angle + random.uniform(0, 6, (len(volts), 1)))
        volts += random.normal(0, 0.004, (len(volts), 1)) + random.normal(
            0, self.noise_v, volts.shape
        )
        return (np.rint(volts * 3276.8) / 3276.8).clip(-10, 10)

    def rig(self):
        each = [
            {"name": f"P{n + 1}", "shunt_ohm": self.shunt_ohm} for n in range(len(self.leakage_ma))
        ]
        divider = {"ratio": RATIO} if self.divider else None
        return rig_with(
            insulators=each, divider=divider, mains_hz=self.mains_hz, sample_rate_hz=self.rate_hz
        )

    def records(self, volts=None):
        volts = self.volts() if volts is None else volts
        stream = Stream(self.rate_hz, (10,) * len(volts), (0,) * len(volts), {}, True)
        measurer = Measurer(self.rig(), stream)
        return Records.join([record for record, _ in measurer.seconds(volts) + measurer.finish()])

    def events(self, volts=None):
        monitor = new_monitor(len(self.leakage_ma), forecasts=False, wiring=self.rig().wiring)
        return monitor.feed(self.records(volts)).events

    def imported(self, folder, cli, kept=slice(None)):
        """Write the scene as a TDMS file with its rig, and return the session made from it."""
        from labapp.rig import save_settings

        times = ChannelObject("Rig", "Time", self.time_s[kept], {"unit_string": "s"})
        inputs = [
            ChannelObject("Rig", f"ai{n}", row[kept], {"unit_string": "V"})
            for n, row in enumerate(self.volts())
        ]
        with TdmsWriter(folder / "scene.tdms") as writer:
            writer.write_segment([times, *inputs])
        save_settings(self.rig(), folder / "scene.toml")
        options = ("--rig", folder / "scene.toml", "--out", folder / "scene.h5")
        result = cli("import", folder / "scene.tdms", *options)
        assert result.status == 0, result.err
        return folder / "scene.h5"
