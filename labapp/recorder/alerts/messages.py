"""Getting each message to each recipient once, the most urgent first, through any outage."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from labapp.recorder.alerts.addresses import MESSAGES, AddressFile
from labapp.recorder.alerts.services import Recipient, deliver, recipients
from labapp.testlog import Cause, Why, cause

_RETRY_S = 30.0
_LOOK_S = 2.0  # at the address file
_LAST_WORDS_S = 8.0
_MOST_OWED = 100  # beyond that, the oldest of the least urgent are dropped
_SEVERAL_BACK_OFF = 4  # where a retry may repeat itself to some, each wait is so much longer


@dataclass(frozen=True, eq=False)
class Message:
    """`draw` gives a PNG picture, and is called on a courier's thread."""

    text: str
    urgency: int = 0
    draw: Callable[[], bytes] | None = None


def _keep_within_bounds(owed: list[Message]) -> None:
    while len(owed) > _MOST_OWED:
        owed.remove(min(owed, key=lambda message: message.urgency))


class _Courier(threading.Thread):
    """Serves one recipient, so that a slow or a bad one holds up no other."""

    def __init__(self, recipient: Recipient, title: str) -> None:
        super().__init__(name="messages", daemon=True)
        self._recipient, self._title = recipient, title[: recipient.most_letters // 4]
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._owed: list[Message] = []
        self._put_off: dict[Message, tuple[float, float]] = {}  # until when, and for how long
        self.failing = self.closing = False

    def give(self, messages: list[Message]) -> None:
        with self._lock:
            self._owed += messages
            _keep_within_bounds(self._owed)
        self._wake.set()

    def run(self) -> None:
        last_round = False
        while not last_round:
            self._wake.wait(_RETRY_S)
            self._wake.clear()
            last_round = self.closing
            while self._due() and self._send_some():
                pass

    def _send_some(self) -> bool:
        batch, recipient = self._next_batch(), self._recipient
        png = None
        if recipient.takes_pictures and batch[0].draw:
            with suppress(Exception):  # the text matters more
                png = batch[0].draw()
        sent = deliver(recipient, self._title, self._body(batch), png)
        if not sent and (png or len(batch) > 1) and not recipient.is_several:
            batch = batch[:1]  # the picture, or the length, may be what it does not take
            sent = deliver(recipient, self._title, self._body(batch))
        self.failing = not sent
        with self._lock:
            if sent:
                self._owed = [message for message in self._owed if message not in batch]
                self._put_off.clear()  # all of them take messages again
            elif recipient.is_several:
                self._put_off = {m: self._put_off[m] for m in self._owed if m in self._put_off}
                for message in batch:
                    wait_s = self._put_off.get(message, (0, 0))[1] * _SEVERAL_BACK_OFF or _RETRY_S
                    self._put_off[message] = (time.monotonic() + wait_s, wait_s)
        return sent

    @property
    def owed(self) -> list[Message]:
        with self._lock:
            return list(self._owed)

    def _due(self) -> list[Message]:
        return [m for m in self.owed if self._put_off.get(m, (0, 0))[0] <= time.monotonic()]

    def _next_batch(self) -> list[Message]:
        first, *rest = sorted(self._due(), key=lambda message: -message.urgency)
        batch = [first]
        for message in rest:
            if len(self._body([*batch, message])) >= self._room:
                break
            batch.append(message)
        return batch

    @property
    def _room(self) -> int:
        return self._recipient.most_letters - len(self._title) - len("\r\n")

    def _body(self, batch: list[Message]) -> str:
        return "\n\n".join(message.text for message in batch)[: self._room]


class Messenger:
    """Hands each message to a courier for every recipient. It never makes its caller wait."""

    def __init__(self, folder: Path, title: str, expected: bool = False) -> None:
        self.file, self._title = AddressFile(folder, MESSAGES, expected), title
        self._lock, self._wake = threading.Lock(), threading.Event()
        self._new: list[Message] = []
        self._couriers: dict[str, list[_Courier]] = {}
        self._unserved: dict[str, list[Message]] = {}  # for addresses that name nobody so far
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="addresses", daemon=True)
        self._thread.start()

    @property
    def trouble(self) -> Cause | None:
        """Why messages do not get out, if they do not."""
        if self.file.lost:
            return cause(Why.ADDRESSES_UNREADABLE, file=MESSAGES)
        failing = [
            str(number)
            for number, address in enumerate(self.file.addresses, 1)
            if address in self._unserved or any(c.failing for c in self._couriers.get(address, ()))
        ]
        why = cause(Why.ADDRESSES_FAILING, numbers=", ".join(failing), file=MESSAGES)
        return why if failing else None

    def send(self, text: str, urgency: int = 0, draw: Callable[[], bytes] | None = None) -> None:
        """Queue a message."""
        with self._lock:
            self._new.append(Message(text, urgency, draw))
            _keep_within_bounds(self._new)
        self._wake.set()

    def close(self) -> int:
        """Give the last messages a moment to leave. Return how many have not."""
        deadline, self._closing = time.monotonic() + _LAST_WORDS_S, True
        self._wake.set()
        self._thread.join(_LAST_WORDS_S)
        for courier in [each for own in list(self._couriers.values()) for each in own]:
            courier.join(max(deadline - time.monotonic(), 0))
        return len({*self._new, *(m for a in list(self._couriers) for m in self._owed_to(a))})

    def _owed_to(self, address: str) -> list[Message]:
        owed = [message for each in self._couriers.get(address, ()) for message in each.owed]
        return list(dict.fromkeys([*self._unserved.get(address, []), *owed]))

    def _run(self) -> None:
        while True:
            closing = self._closing
            self._wake.clear()
            self._hand_out(self.file.read())
            if closing:
                break
            self._wake.wait(_LOOK_S)
        for address in self._couriers:
            self._dismiss(address)

    def _hand_out(self, addresses: list[str]) -> None:
        if self.file.lost and not addresses:
            return  # the messages wait for the file
        with self._lock:
            new, self._new = self._new, []
        inherited: list[Message] = []  # by a new address, which may be an old one put right
        for gone in {*self._couriers, *self._unserved} - set(addresses):
            inherited += self._owed_to(gone)
            self._dismiss(gone)
            self._couriers.pop(gone, None)
            self._unserved.pop(gone, None)
        for address in dict.fromkeys(addresses):
            earlier = self._unserved.get(address, []) if address in self._couriers else inherited
            owed = [*dict.fromkeys(earlier), *new]
            if not self._couriers.get(address):
                self._couriers[address] = [_Courier(r, self._title) for r in recipients(address)]
                for courier in self._couriers[address]:
                    courier.start()
            if not self._couriers[address]:
                _keep_within_bounds(owed)
                self._unserved[address] = owed
                continue
            self._unserved.pop(address, None)
            for courier in self._couriers[address] if owed else ():
                courier.give(owed)

    def _dismiss(self, address: str) -> None:
        for courier in self._couriers.get(address, ()):
            courier.closing = True
            courier.give([])
