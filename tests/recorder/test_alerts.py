"""Messages (against a loopback server) and sound."""

import http.server
import io
import json
import threading
import wave

import pytest
from pypdf import PdfReader

from fake_daqmx import FakeDaqmx
from labapp.gui.forms.messages import MessagesForm
from labapp.recorder.alerts import sound
from labapp.recorder.alerts.messages import Messenger, save_addresses
from labapp.session import open_session
from rigged import WIRING, ni_rig
from support import short_rig, wait_for

SECRET = "s3cr3t-t0ken"


@pytest.fixture
def inbox(monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.answering.wait()
            server.texts += [body["message"]] * (server.status == 200)
            self.send_response(server.status)
            self.end_headers()

        def log_message(self, *_):
            pass

    monkeypatch.setenv("NO_PROXY", "127.0.0.1")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.texts, server.status, server.answering = [], 200, threading.Event()
        server.answering.set()
        server.address = f"json://user:{SECRET}@127.0.0.1:{server.server_port}/{SECRET}"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.answering.set()
        server.shutdown()


@pytest.fixture
def played(monkeypatch):
    played = []
    monkeypatch.setattr(sound, "play", lambda urgent: not played.append(urgent))
    return played


EAGER = "attention = { repeat_min = 0.005, still_recording_h = 0.0003 }\n"
LIMIT = "alarms = { warning_limit_ma = 0.01 }\n"


def test_alarms_are_sent_repeated_and_sounded_with_no_window(inbox, played, tmp_path, cli):
    save_addresses(tmp_path, [inbox.address])
    with FakeDaqmx(WIRING, speed=20):
        cli(
            "record",
            "--out",
            tmp_path / "s.h5",
            "--rig",
            ni_rig(tmp_path, EAGER + LIMIT),
            "--duration",
            50,
        )
    sent = "\n".join(inbox.texts)
    for words in (
        "A: WARNING at 0:00:02",
        "Nobody has acknowledged",
        "Still recording",
        "has stopped",
    ):
        assert words in sent
    assert played[0] is True


def test_a_failing_address_is_an_alarm_and_its_secret_stays_out_of_everything(
    inbox, tmp_path, capfd
):
    from labapp.cli import run

    inbox.status = 500
    save_addresses(tmp_path, [inbox.address, f"nonsense://{SECRET}"])
    path = str(tmp_path / "s.h5")
    with FakeDaqmx(WIRING, speed=20):
        assert (
            run(
                ["record", "--out", path, "--rig", str(ni_rig(tmp_path, LIMIT)), "--duration", "80"]
            )
            == 0
        )
    assert run(["report", path, "--out", str(tmp_path / "r.pdf")]) == 0
    report = " ".join(page.extract_text() for page in PdfReader(tmp_path / "r.pdf").pages)
    assert "Messages are not getting out" in report
    assert SECRET not in report + "".join(capfd.readouterr())
    assert SECRET.encode() not in (tmp_path / "s.h5").read_bytes()
    with open_session(tmp_path / "s.h5") as session:
        assert session.records().time_s.tolist() == list(range(80))


def test_a_slow_server_holds_nobody_up_and_a_failed_message_is_sent_later(inbox, tmp_path):
    save_addresses(tmp_path, [inbox.address])
    inbox.answering.clear()
    inbox.status = 503
    messenger = Messenger(tmp_path, "t")
    messenger.send("first")
    inbox.answering.set()
    wait_for(lambda: messenger.trouble)
    inbox.status = 200
    messenger.send("second")
    messenger.close()
    assert (inbox.texts, messenger.trouble) == (["first\nsecond"], None)


def test_a_simulated_test_sends_nothing(inbox, tmp_path, cli):
    save_addresses(tmp_path, [inbox.address])
    rig = short_rig(tmp_path, EAGER + LIMIT)
    assert (
        cli(
            "record", "--out", tmp_path / "s.h5", "--rig", rig, "--speed", 50, "--duration", 30
        ).status
        == 0
    )
    assert inbox.texts == []


def test_the_test_button(qtbot, window, inbox, tmp_path):
    form = MessagesForm(window, tmp_path)
    form.addresses.setPlainText(f"{inbox.address}\nnonsense")
    form.test.click()
    qtbot.waitUntil(
        lambda: form.message.text() == "Address 1: sent. Address 2: FAILED.", timeout=30_000
    )
    assert inbox.texts == ["This is a test."]


def test_the_sound_is_a_wav_file():
    with wave.open(io.BytesIO(sound.tone(urgent=True))) as file:
        assert file.getnframes() == file.getframerate()
