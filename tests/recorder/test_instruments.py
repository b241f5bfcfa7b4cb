"""Real `pyvisa` against an instrument on the loopback address."""

import math
import socketserver
import threading
import time
from contextlib import closing, suppress

import pytest

from fake_daqmx import FakeDaqmx
from labapp.session import open_session
from labapp_drivers.visa import Link, MeterSpec, PolledMeter, parse_reply
from rigged import WIRING, ni_rig
from support import wait_for


@pytest.fixture
def instrument():
    """Answers its nth query with n, unless its script says otherwise."""

    class Handler(socketserver.StreamRequestHandler):
        def handle(self):
            with suppress(OSError):
                for _ in self.rfile:
                    server.asked += 1
                    number, trick = server.asked, server.script.get(server.asked, server.always)
                    if trick == "drop":
                        return
                    time.sleep(0.8 if trick == "late" else 0)
                    self.wfile.write(trick if isinstance(trick, bytes) else b"%d\r\n" % number)

    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Handler) as server:
        server.asked, server.script, server.always, server.daemon_threads = 0, {}, None, True
        server.address = f"TCPIP::127.0.0.1::{server.server_address[1]}::SOCKET"
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def test_a_late_reply_a_dropped_link_and_garbage_never_become_readings(instrument):
    instrument.script = {2: "late", 4: "drop", 6: b"\xb0\xff?\n", 8: b"+9.91E37\n"}
    spec, readings = MeterSpec(instrument.address, "READ?", timeout_s=0.4), []
    with closing(Link()) as link:
        for _ in range(9):
            readings.append(None)
            with suppress(Exception):
                readings[-1] = link.ask(spec)
    assert readings == [1, None, 3, None, 5, None, 7, None, 9]


def test_a_meter_that_stops_answering_goes_missing_and_comes_back(instrument):
    meter = PolledMeter(
        MeterSpec(instrument.address, "READ?", period_s=0.05, timeout_s=0.3), Link()
    )
    meter.start()
    wait_for(lambda: meter.value > 0)
    instrument.always = "late"
    wait_for(lambda: meter.trouble() and math.isnan(meter.value))
    instrument.always = None
    wait_for(lambda: meter.value > 0 and not meter.trouble())
    meter.close()
    meter.join()


def test_a_test_records_on_through_an_instruments_troubles(instrument, tmp_path, cli):
    instrument.script = {3: "late", 5: "drop", 7: b"oops\n"}
    meter = f"quantity = 'flow', unit = 'mL/s', address = '{instrument.address}', query = 'F?'"
    rig = ni_rig(tmp_path, f"instruments = [{{ {meter}, period_s = 0.1, timeout_s = 0.3 }}]")
    with FakeDaqmx(WIRING, speed=50):
        assert (
            cli("record", "--out", tmp_path / "s.h5", "--rig", rig, "--duration", 150).status == 0
        )
    with open_session(tmp_path / "s.h5") as session:
        records = session.records()
    assert records.time_s.tolist() == list(range(150))
    assert set(records["flow_ml_s"].tolist()).isdisjoint({3, 5, 7})
    assert records["flow_ml_s"][-1] > 7


@pytest.mark.parametrize("reply", ["ERR 12", "1.5,2.5", "12 34", "", "-9.9E37"])
def test_a_doubtful_reply_is_no_number(reply):
    with pytest.raises(ValueError, match=r"no number|over its range"):
        parse_reply(reply)
