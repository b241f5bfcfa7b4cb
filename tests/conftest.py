import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the public data files are not in ../shared/data")
    return SHARED


@pytest.fixture(autouse=True)
def _own_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("LABAPP_WORKSPACE", str(tmp_path / "workspace"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))


@pytest.fixture
def cli(capsys):
    """Run a command in this process."""
    from labapp.cli import run
    from support import Result

    def call(*arguments):
        status = run([str(argument) for argument in arguments])
        return Result(status, *capsys.readouterr())

    return call


@pytest.fixture(autouse=True)
def _own_device_locks(tmp_path_factory, monkeypatch):
    """Tests run side by side, and a lab's PC may be recording."""
    folder = str(tmp_path_factory.mktemp("locks"))
    monkeypatch.setenv("TMPDIR", folder)
    monkeypatch.setattr(tempfile, "tempdir", folder)


@pytest.fixture
def window(qtbot, tmp_path):
    from labapp.gui.window import MainWindow
    from labapp.rig import Workspace
    from support import kill_all

    window = MainWindow(Workspace(tmp_path / "workspace"), demo_speed=400)
    window.show()
    yield window
    if launch := window.control.launch:
        kill_all(launch.child.process)
        launch.complaint()
    window.close_for_good()


@pytest.fixture(autouse=True)
def _silence(monkeypatch):
    from labapp.recorder.alerts import sound

    monkeypatch.setattr(sound, "play", lambda urgent: True)
    monkeypatch.setattr(sound, "can_play", lambda: True)


@pytest.fixture
def inbox(monkeypatch):
    from inbox import serving

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with serving() as server:
        yield server
