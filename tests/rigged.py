"""`labapp` in its own process, on the fake device, with faults set through a control file.

python tests/rigged.py CONTROL.json record --rig ...
"""

import json
import os
import sys
import threading
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

WIRING = ["Dev1/ai0", "Dev1/ai1", "Dev1/ai6"]
NI_RIG = """
format_version = 1
name = "Bench"
source = "ni-daq"
mains_hz = 50
voltage_kv = 8.66
sample_rate_hz = 2100
insulators = [
    { name = "A", input = "Dev1/ai0", shunt_ohm = 1000 },
    { name = "B", input = "Dev1/ai1", shunt_ohm = 1000 },
]
divider = { input = "Dev1/ai6", ratio = 2000 }
daq = { terminal = "rse" }
"""


def ni_rig(folder, extra="", **replacements):
    text = NI_RIG + extra
    for old, new in replacements.values():
        text = text.replace(old, new)
    (folder / "bench.toml").write_text(text, encoding="utf-8")
    return folder / "bench.toml"


def control(file, **settings):
    """Set `speed`, `unplugged`, `clock_s` (added to the wall clock), or a fault by its name.

    The faults are `hang_forecaster`, `hang_loop`, `hang_driver`, `hang_opening`, `stall_disk`
    and `crash`.
    """
    draft = file.with_suffix(".draft")
    draft.write_text(json.dumps(settings))
    draft.replace(file)


def lines(file):
    """Return each digital line's levels so far, and what has been done to the watchdog."""
    found = {}
    for line in file.with_suffix(".lines").read_text().splitlines():
        name, value = json.loads(line)
        found.setdefault(name, []).append(value)
    return found


def main():
    file, settings = Path(sys.argv.pop(1)), {}
    from labapp import cli

    if "record" in sys.argv and "LABAPP_SUPERVISED" not in os.environ:
        return cli.main()

    wall = time.time
    time.time = lambda: wall() + settings.get("clock_s", 0)

    from nidaqmx.system import WatchdogTask

    from fake_daqmx import FakeDaqmx
    from labapp.monitor.forecast import Forecaster
    from labapp.recorder import desk, monitoring, pulse
    from labapp.session import Journal
    from labapp_drivers.ni import DaqSource

    monitoring.PATIENCE_S, pulse._DRIVER_PATIENCE_S = 2.0, 4.0

    def before(owner, name, action):
        def call(*arguments, real=getattr(owner, name)):  # noqa: B008
            action()
            return real(*arguments)

        setattr(owner, name, call)

    def stand_still_while(fault):
        while settings.get(fault):
            time.sleep(0.1)

    def note(name, value):
        with file.with_suffix(".lines").open("a") as noted:
            noted.write(json.dumps([name, value]) + "\n")

    class Levels(dict):
        def setdefault(self, line, _):
            return SimpleNamespace(append=partial(note, line))

    for owner, name, fault in (
        (Forecaster, "feed", "hang_forecaster"),
        (desk.CommandDesk, "answer", "hang_loop"),
        (DaqSource, "read", "hang_driver"),
        (DaqSource, "open", "hang_opening"),
        (Journal, "commit", "stall_disk"),
        (os, "fsync", "stall_disk"),
    ):
        before(owner, name, partial(stand_still_while, fault))
    before(WatchdogTask, "close", partial(note, "watchdog", "stopped"))
    before(WatchdogTask, "start", partial(note, "watchdog", "started"))

    def follow(fake, forever):
        while True:
            new = json.loads(file.read_text())
            settings.update(dict.fromkeys(settings, 0) | new)
            fake.unplugged, fake.speed = new.get("unplugged", False), new.get("speed", 1)
            if settings.get("crash"):
                os._exit(70)
            if not forever:
                return
            time.sleep(0.02)

    with FakeDaqmx(WIRING) as fake:
        fake.levels = Levels()
        follow(fake, False)
        threading.Thread(target=follow, args=(fake, True), daemon=True).start()
        return cli.main()


if __name__ == "__main__":
    main()
