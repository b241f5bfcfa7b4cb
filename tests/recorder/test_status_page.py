"""The status page, as Chromium shows it."""

import os
import re
import shutil
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from fake_daqmx import FakeDaqmx
from inbox import SECRET
from labapp.recorder.alerts import status_page
from labapp.recorder.alerts.addresses import save_addresses
from labapp.rig import load_rig
from labapp.session import open_session
from labapp.testlog import commands
from labapp.testlog.entries import Note
from rigged import WIRING, ni_rig
from support import send, short_rig, wait_for

MARKUP = "<img src=x onerror=\"document.title='run'\"></span><script>$x</script>"
_QUIET = "gpu quic background-networking component-update sync"


def shown(page, folder, later_s=1):
    """Return the page's document after Chromium has run it for a time."""
    if not (chromium := shutil.which("chromium")):
        pytest.skip("needs Chromium")
    flags = [f"--disable-{name}" for name in _QUIET.split()]
    flags += ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags += ["--headless", "--no-first-run", f"--user-data-dir={folder / 'browser'}"]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--virtual-time-budget={1000 * later_s}"]
    done = subprocess.run(
        [chromium, *flags, "--dump-dom", page.as_uri()],
        capture_output=True,
        check=True,
        timeout=60,
        env=os.environ | {"TMPDIR": "/tmp"},  # its socket's path must be short
    )
    return done.stdout.decode().rpartition("<script>")[0]


def aged(page, seconds):
    taken_ms = round(1000 * (time.time() - seconds))
    text = re.sub(r'taken-ms="\d+"', f'taken-ms="{taken_ms}"', page.read_text(encoding="utf-8"))
    page.with_name("aged.html").write_text(text, encoding="utf-8")
    return page.with_name("aged.html")


def test_the_page_shows_the_test_and_works_out_its_own_age(tmp_path, cli, inbox):
    save_addresses(tmp_path, [inbox.address])
    (share := tmp_path / "share").mkdir()
    extra = f"attention = {{ status_folder = '{share}' }}\nalarms = {{ warning_limit_ma = 0.01 }}"
    rig = ni_rig(tmp_path, extra)
    path, page, live = (
        tmp_path / "s.h5",
        status_page.page_file(load_rig(rig), False),
        tmp_path / "live.html",
    )

    def operator():
        try:
            wait_for(page.exists)
            send(path, commands.Enter, entry=Note(note=MARKUP))
            wanted = ("onerror", "Warning ·", "image/png")
            wait_for(lambda: all(w in page.read_text(encoding="utf-8") for w in wanted))
            shutil.copy(page, live)
        finally:
            send(path, commands.Pause)

    with FakeDaqmx(WIRING, speed=20), ThreadPoolExecutor() as pool:
        done = pool.submit(operator)
        assert cli("record", "--out", path, "--rig", rig).status == 0
        done.result()
    assert [file.name for file in share.iterdir()] == [page.name]
    assert SECRET not in live.read_text(encoding="utf-8")
    paused = page.read_text(encoding="utf-8")
    assert ("PAUSED" in paused, "Not measured" in paused, "Warning ·" in paused) == (
        True,
        True,
        False,
    )

    assert cli("log", path, "end", "--by", "Ana").status == 0
    assert "The test has ended." in page.read_text(encoding="utf-8")

    fresh = shown(aged(live, 0), tmp_path)
    for words in ("Written ", " kV", "Energised", " mA", "NOT ACKNOWLEDGED", "&lt;img src=x"):
        assert words in fresh
    assert "<title>Bench: s.h5</title>" in fresh
    assert "STALE" not in fresh
    assert set(re.findall(r'<\w+[^<>]* (?:src|href)="(\w+):', fresh)) == {"data"}
    assert "STALE: no news for 2 min" in shown(aged(live, 110), tmp_path, later_s=20)
    assert "STALE: no news for 9.0 h" in shown(aged(live, 9 * 3600), tmp_path)
    assert "clock and the lab PC" in shown(aged(live, -3600), tmp_path)


@pytest.mark.parametrize("trouble", ["lost", "slow"])
def test_a_lost_or_slow_folder_is_an_alarm_and_delays_nothing(tmp_path, cli, monkeypatch, trouble):
    monkeypatch.setattr(status_page, "_EVERY_S", 0.2)
    monkeypatch.setattr(status_page, "_PATIENCE_S", 0.5)
    share, released = tmp_path / "share", threading.Event()
    if trouble == "slow":
        share.mkdir()
        write = Path.write_text
        monkeypatch.setattr(
            Path,
            "write_text",
            lambda file, *a, **k: released.wait() if file.parent == share else write(file, *a, **k),
        )
    rig = short_rig(tmp_path, f"attention = {{ status_folder = '{share}' }}")
    options = ("--rig", rig, "--speed", 20, "--duration", 50)
    assert cli("record", "--out", tmp_path / "s.h5", *options).status == 0
    released.set()
    with open_session(tmp_path / "s.h5") as session:
        assert session.records().time_s.tolist() == list(range(50))
        assert "status page" in [alarm.name for alarm in session.state().alarms.all]
    assert share.exists() == (trouble == "slow")
