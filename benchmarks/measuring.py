"""The cost of turning waveforms into records, in blocks of 0.1 s as an NI device delivers them."""

import time

import numpy as np

from common import rig_with, table
from labapp.measure import Measurer
from labapp.recorder.acquisition.sources import make_source


def row(insulators, rate_hz):
    positions = [{"name": f"{n}", "shunt_ohm": 1000} for n in range(insulators)]
    rig = rig_with(insulators=positions, sample_rate_hz=rate_hz)
    source = make_source(rig, 2024, np.inf)
    measurer = Measurer(rig, source.open())
    blocks = [
        block.copy() for _ in range(20) for block in np.array_split(source.read(), 10, axis=1)
    ]
    start = time.process_time()
    records = [record for block in blocks for record in measurer.feed(block)]
    return [
        insulators + 1,
        f"{rate_hz:,}",
        f"{100 * (time.process_time() - start) / len(records):.2f} %",
    ]


if __name__ == "__main__":
    cases = ((6, 7680), (6, 12_004.8), (6, 50_000), (32, 50_000))
    table(
        "Measuring", ["Inputs", "Samples a second", "Of one core"], (row(*case) for case in cases)
    )
