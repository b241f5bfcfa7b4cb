"""How long from each failure to its alarm? The real processes in real time. Linux only.

The device is the stand-in for NI's library, and messages go to a server on loopback. Each figure
is the longest of the runs.
"""

import os
import resource
import shutil
import signal
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from common import table
from labapp.recorder.alerts.addresses import save_addresses
from labapp.rig import Workspace
from labapp.session import journal_folder
from labapp.workflows.viewing.other_tests import OtherTests

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
from faults import Run
from inbox import serving
from rigged import control, ni_rig

RUNS = 3
_PATIENCE_S = 90


def signalled(number, run, _file):
    os.kill(run.pid, number)


def switched(fault, _run, file):
    control(file, **{fault: True})


def fill_disk(run, _file):
    resource.prlimit(run.pid, resource.RLIMIT_FSIZE, (40_000, -1))


# What happens, and whether recording then goes on by itself.
FAILURES = {
    "The recorder is killed": (partial(signalled, signal.SIGKILL), True),
    "Its whole process freezes": (partial(signalled, signal.SIGSTOP), True),
    "Its main loop hangs": (partial(switched, "hang_loop"), True),
    "The driver hangs": (partial(switched, "hang_driver"), True),
    "SIGTERM": (lambda run, _: run.process.terminate(), False),
    "The device is unplugged": (partial(switched, "unplugged"), False),
    "The disk is full": (fill_disk, False),
    "The disk stalls": (partial(switched, "stall_disk"), False),
    "The journal is deleted": (lambda run, _: shutil.rmtree(journal_folder(run.path)), True),
}


def once(fail, goes_on, folder):
    workspace, file = Workspace(folder), folder / "faults.json"
    workspace.prepare()
    control(file)
    window = OtherTests(workspace)  # what the window's alarm bar shows
    with serving() as inbox:
        save_addresses(folder, [inbox.address])
        with Run(workspace.sessions / "s.h5", "--rig", ni_rig(folder), faults=file) as run:
            run.more(4)
            window.start()
            time.sleep(0.5)
            assert (window.calls, inbox.texts) == ([], [])
            began = time.monotonic()
            fail(run, file)
            took_s = time_signs(
                run, file, began, lambda: window.calls, lambda: inbox.texts, goes_on
            )
            window.close()
    return took_s


def time_signs(run, file, began, in_window, message, goes_on):
    saved_before, took_s = run.saved, {}
    signs = [in_window, message, lambda: run.saved > saved_before][: 2 + goes_on]
    while len(took_s) < len(signs) and time.monotonic() - began < _PATIENCE_S:
        if "THE RECORDER HAS STOPPED" in run.said:
            control(file)  # the next recorder does not hang
        if not ("resumed" in run.said or "recovered" in run.said):
            saved_before = run.saved
        for sign in signs:
            if sign not in took_s and sign():
                took_s[sign] = time.monotonic() - began
        time.sleep(0.02)
    return [took_s[sign] for sign in signs]


def row(name, fail, goes_on):
    runs = []
    for _ in range(RUNS):
        with tempfile.TemporaryDirectory() as scratch:
            runs.append(once(fail, goes_on, Path(scratch)))
    cells = [f"{max(each):.1f} s" for each in zip(*runs, strict=True)]
    return [name, *cells, ""][:4]


if __name__ == "__main__":
    os.environ["NO_PROXY"] = "127.0.0.1"
    table(
        "From each failure to its alarm",
        ["Failure", "In the window", "Message received", "Next record saved"],
        (row(name, *case) for name, case in FAILURES.items()),
    )
