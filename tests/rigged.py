"""`labapp` in its own process, on the fake device, with faults set through a control file.

python tests/rigged.py CONTROL.json record --rig ...
"""

import json
import sys
import threading
import time
from pathlib import Path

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
    """Set `speed`, `unplugged`, `clock_s` (added to the wall clock) or `hang_forecaster`."""
    draft = file.with_suffix(".draft")
    draft.write_text(json.dumps(settings))
    draft.replace(file)


def main():
    from fake_daqmx import FakeDaqmx
    from labapp import cli
    from labapp.monitor.forecast import Forecaster
    from labapp.recorder import monitoring

    file, settings = Path(sys.argv.pop(1)), {}
    wall, forecast = time.time, Forecaster.feed
    time.time = lambda: wall() + settings.get("clock_s", 0)

    def feed(*arguments):
        while settings.get("hang_forecaster"):
            time.sleep(1)
        return forecast(*arguments)

    Forecaster.feed, monitoring.PATIENCE_S = feed, 2.0

    def follow(fake, forever):
        while True:
            settings.update({"clock_s": 0, "hang_forecaster": False} | json.loads(file.read_text()))
            fake.unplugged, fake.speed = settings.pop("unplugged", False), settings.get("speed", 1)
            if not forever:
                return
            time.sleep(0.02)

    with FakeDaqmx(WIRING) as fake:
        follow(fake, False)
        threading.Thread(target=follow, args=(fake, True), daemon=True).start()
        cli.main()


if __name__ == "__main__":
    main()
