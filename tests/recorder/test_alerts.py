"""Messages (against a loopback server) and sound."""

import io
import shutil
import sys
import wave
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from pypdf import PdfReader

from fake_daqmx import FakeDaqmx
from inbox import SECRET
from labapp.gui.forms.messages import MessagesForm
from labapp.recorder.alerts import messages, ping, sound
from labapp.recorder.alerts.addresses import PING, save_addresses
from labapp.recorder.alerts.messages import Messenger
from labapp.recorder.alerts.services import recipients
from labapp.recorder.status import read_status
from labapp.session import open_session
from labapp.testlog import commands
from labapp.testlog.sentences import explain
from rigged import WIRING, ni_rig
from support import send, short_rig, wait_for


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
    assert (inbox.texts, messenger.trouble) == (["first\n\nsecond"], None)


def test_an_alarm_says_when_which_specimen_and_how_the_others_are(inbox, tmp_path, cli):
    save_addresses(tmp_path, [inbox.address])
    sheet = tmp_path / "sheet.toml"
    sheet.write_text('specimens = { A = { serial = "S-17" }, B = {} }')
    options = ("--rig", ni_rig(tmp_path, LIMIT), "--sheet", sheet, "--duration", 30)
    with FakeDaqmx(WIRING, speed=20):
        cli("record", "--out", tmp_path / "s.h5", *options)
    started = cli("info", tmp_path / "s.h5", "--json").json["started"]
    (message,) = [text for text in inbox.messages if "S-17" in text]
    for words in ("WARNING", started[:10], "UTC", "Voltage: 8.", " kV", "B warning"):
        assert words in message
    assert inbox.pictures[0].startswith(b"\x89PNG")


def test_after_an_outage_the_most_urgent_go_first_and_within_the_limit(inbox, tmp_path):
    save_addresses(tmp_path, [inbox.address])
    inbox.status = 503
    with closing(Messenger(tmp_path, "title")) as messenger:
        texts = [f"watch {n} " + "x" * 300 for n in range(30)]
        for text in texts:
            messenger.send(text, urgency=1)
        messenger.send("FLASHED OVER " + "y" * 5000, urgency=5)
        wait_for(lambda: messenger.trouble)
        inbox.answering.clear()
        inbox.status = 200
        messenger.send("still recording")
        inbox.answering.set()
    assert inbox.texts[0].startswith("FLASHED OVER")
    assert inbox.messages[1:] == [*texts, "still recording"]


def test_a_bad_recipient_makes_nobody_else_get_a_message_twice(inbox, tmp_path, monkeypatch):
    monkeypatch.setattr(messages, "_RETRY_S", 0.02)
    host = f"127.0.0.1:{inbox.server_port}"
    save_addresses(
        tmp_path, [f"ntfy://{host}/good/bad?mode=private", f"json://{host}/bad {inbox.address}"]
    )
    with closing(Messenger(tmp_path, "title")) as messenger:
        messenger.send("once")
        wait_for(lambda: inbox.refused > 10)
        assert "address 1, 2" in explain([messenger.trouble])
    assert inbox.texts == ["once", "once"]


def test_each_recipient_of_a_line_is_served_apart():
    counts = {
        "mailto://u:p@example.org?to=a@example.org,b@example.org&cc=c@example.org": 3,
        "rocket://w/x@127.0.0.1/#lab/@ana": 2,
        "matrix://u:p@127.0.0.1/#one/#two": 2,
    }
    assert {address: len(recipients(address)) for address in counts} == counts


def test_an_address_that_is_put_right_gets_what_was_waiting(inbox, tmp_path):
    save_addresses(tmp_path, [f"json://127.0.0.1:{inbox.server_port}/bad"])
    messenger = Messenger(tmp_path, "title")
    messenger.send("waiting")
    wait_for(lambda: messenger.trouble)
    save_addresses(tmp_path, [inbox.address])
    wait_for(lambda: inbox.texts == ["waiting"])
    inbox.status = 503
    messenger.send("never")
    assert messenger.close() == 1


def test_a_service_that_refuses_the_picture_gets_the_text(inbox, tmp_path):
    save_addresses(tmp_path, [inbox.address])
    inbox.takes_pictures = False
    with closing(Messenger(tmp_path, "title")) as messenger:
        messenger.send("with a picture", draw=lambda: b"picture")
        messenger.send("whose picture fails", draw=lambda: 1 / 0)
    assert inbox.messages == ["with a picture", "whose picture fails"]


def test_messages_outlive_an_unreadable_file_and_a_failed_import(inbox, tmp_path, monkeypatch):
    monkeypatch.setattr(messages, "_LOOK_S", 0.02)
    file = tmp_path / "messages.txt"
    file.mkdir()
    with closing(Messenger(tmp_path, "title")) as messenger:
        messenger.send("first")
        assert "cannot be read" in explain([wait_for(lambda: messenger.trouble)])
        with monkeypatch.context() as broken:
            broken.setitem(sys.modules, "apprise", None)
            file.rmdir()
            save_addresses(tmp_path, [inbox.address])
            wait_for(lambda: "does not take" in explain(filter(None, [messenger.trouble])))
        wait_for(lambda: inbox.texts == ["first"] and not messenger.trouble)
        file.unlink()
        wait_for(lambda: messenger.trouble)
        messenger.send("to the last known address")
        wait_for(lambda: len(inbox.texts) == 2)
        save_addresses(tmp_path, [])  # which is how a user says that there are none
        wait_for(lambda: not messenger.trouble)


@pytest.mark.parametrize("with_calibration", [True, False])
def test_a_workspace_that_is_moved_in_a_pause_still_sends_or_alarms(
    inbox, tmp_path, cli, with_calibration
):
    old, new = tmp_path / "old", tmp_path / "new"
    for name in ("sessions", "calibration"):
        (old / name).mkdir(parents=True)
    save_addresses(old / "calibration", [inbox.address])
    path, rig = old / "sessions" / "s.h5", ni_rig(old / "calibration")

    def pause():
        wait_for(lambda: (status := read_status(path)) and status.waveform)
        send(path, commands.Pause)

    with FakeDaqmx(WIRING, speed=20), ThreadPoolExecutor() as pool:
        pool.submit(pause)
        assert cli("record", "--out", path, "--rig", rig).status == 0
        old.rename(new)
        if not with_calibration:
            shutil.rmtree(new / "calibration")
        cli("record", "--out", new / "sessions" / "s.h5", "--resume", "--duration", 70)
    with open_session(new / "sessions" / "s.h5") as session:
        alarms = [alarm.name for alarm in session.state().alarms.all]
    assert ("planned duration" in inbox.texts[-1]) == with_calibration
    assert ("messages" in alarms) != with_calibration


@pytest.mark.parametrize(("extra", "well"), [("", True), (LIMIT, False)])
def test_the_outside_monitor_is_pinged_only_while_all_is_well(
    inbox, tmp_path, cli, monkeypatch, extra, well
):
    monkeypatch.setattr(ping, "_EVERY_S", 0.05)
    monkeypatch.setattr(ping, "_TRUST_S", 0.5)
    save_addresses(tmp_path, [f"http://lab:{SECRET}@127.0.0.1:{inbox.server_port}/ping"], PING)
    with FakeDaqmx(WIRING, speed=20):
        cli(
            "record", "--out", tmp_path / "s.h5", "--rig", ni_rig(tmp_path, extra), "--duration", 80
        )
    first, *_, last = inbox.pings
    assert (last - first > 2.5) == well
    assert SECRET.encode() not in (tmp_path / "s.h5").read_bytes()


def test_the_start_check_says_if_no_sound_can_be_played(cli, monkeypatch):
    assert "cannot play" not in cli("check").out
    monkeypatch.setattr(sound, "can_play", lambda: False)
    assert "cannot play the alarm" in cli("check").out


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
