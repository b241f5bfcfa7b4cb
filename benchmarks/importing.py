"""Reading LVM beside `lvm_read`, importing 1,000 h of CSV, and streaming waveforms. Needs uv."""

import subprocess
import sys
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
from nptdms import ChannelObject, TdmsWriter

from common import best_time, run_peer, synthesised_currents, table
from labapp.formats.importing.sessions import import_files
from labapp.formats.readers.pieces import Options
from labapp.formats.readers.reading import read_file

PEER = """import sys, time, lvm_read
def once():
    start = time.perf_counter()
    lvm_read.read(sys.argv[1], read_from_pickle=False, dump_file=False)
    return time.perf_counter() - start
print(min(once() for _ in range(3)))"""
MEASURED = """import sys
from labapp.cli import run
run(sys.argv[1:])
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])"""


def lvm_row(folder, rows, per_segment):
    def each(key, value):
        return key + f"\t{value}" * 6 + "\t\n"

    header = "\t\nChannels\t6\n" + each("Samples", per_segment) + each("Date", "2022/04/18")
    header += (
        each("Time", "08:00:00") + each("X0", 0) + each("Delta_X", 1) + "***End_of_Header***\n"
    )
    header += "X_Value\t" + "\t".join("ABCDEF") + "\tComment\n"
    values = np.column_stack([np.arange(rows), synthesised_currents(rows)])
    with (path := folder / "a.lvm").open("w") as file:
        file.write("LabVIEW Measurement\t\nSeparator\tTab\nDecimal_Separator\t.\nX_Columns\tOne\n")
        file.write("Multi_Headings\tYes\n***End_of_Header***\t\n")
        for start in range(0, rows, per_segment):
            file.write(header)
            np.savetxt(file, values[start : start + per_segment], "%.6f", "\t")
    ours_s, count = best_time(
        lambda: sum(len(piece.values) for piece in read_file(path, Options()))
    )
    assert count == rows
    peer_s = float(run_peer("lvm_read==1.26", "-c", PEER, path))
    name = f"Read LVM, {rows:,} rows in {rows // per_segment:,} segments"
    return [name, f"{ours_s:.3f} s", f"{peer_s:.2f} s, `lvm_read` 1.26", f"{ours_s / peer_s:.2f}"]


def csv_rows(folder):
    path, out = folder / "a.csv", folder / "a.h5"
    pd.DataFrame(synthesised_currents(3_600_000)).to_csv(
        path, header=False, index=False, float_format="%.4f"
    )

    def ours():
        out.unlink(missing_ok=True)
        import_files([path], out, Options("mA", 1.0))

    def plain(**filters):
        with h5py.File(folder / "plain.h5", "w") as file:
            file.create_dataset("rms_ma", data=pd.read_csv(path, header=None).to_numpy(), **filters)

    ours_s, _ = best_time(ours)
    for name, filters in {
        "uncompressed": {},
        "with our gzip": {"compression": 1, "shuffle": True},
    }.items():
        peer_s, _ = best_time(lambda filters=filters: plain(**filters))
        yield [
            "Import 1,000 h of CSV",
            f"{ours_s:.2f} s",
            f"{peer_s:.2f} s, pandas and h5py {name}",
            f"{ours_s / peer_s:.2f}",
        ]


def waveform_row(folder, seconds):
    wave = np.sin(2 * np.pi * 60 * np.arange(100_000) / 10_000)
    properties = {"wf_increment": 1e-4, "unit_string": "mA"}
    with TdmsWriter(path := folder / "a.tdms") as writer:
        for _ in range(seconds // 10):
            writer.write_segment(
                [ChannelObject("Log", name, wave, properties) for name in "ABCDEF"]
            )
    command = [sys.executable, "-c", MEASURED, "import", path, "--out", folder / f"{seconds}.h5"]
    took_s, out = best_time(lambda: subprocess.check_output(command), repeats=1)
    return [
        f"{path.stat().st_size / 1e6:,.0f} MB",
        f"{took_s:.1f} s",
        f"{int(out.split()[-1]) / 1000:.0f} MB",
    ]


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        rows = [
            lvm_row(folder, *case) for case in ((96_000, 96_000), (960_000, 960_000), (96_000, 100))
        ]
        table("Six channels", ["Task", "labapp", "Peer", "Time ratio"], [*rows, *csv_rows(folder)])
        table(
            "TDMS waveforms at 10 kS/s",
            ["File", "Import", "Peak memory"],
            (waveform_row(folder, s) for s in (200, 4000)),
        )
