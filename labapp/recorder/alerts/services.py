"""Handing a text to a messaging service, through Apprise."""

import logging
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, NamedTuple

# Under Discord's 2,000 even for a service that takes more, since that may be a relay.
_MOST_LETTERS = 1900
_MARKUP_ROOM = 0.9  # a service may count the escapes that its markup adds
_RECIPIENT_LISTS = ("targets", "channels", "topics", "rooms", "users")  # as Apprise names them
_ANSWER_S = 30.0  # a service that is merely slow has taken the message, and must not get it again


class Recipient(NamedTuple):
    """One of those that an address names. Each is served alone, so a bad one harms no other."""

    address: str
    service: int = 0  # a line can hold several addresses
    target: int | None = None
    most_letters: int = _MOST_LETTERS  # in the title and the body together
    takes_pictures: bool = False
    is_several: bool = False  # they could not be told apart, so a retry may repeat itself to some


def _services(address: str) -> Any:
    import apprise

    logging.getLogger("apprise").propagate = False
    return apprise.Apprise(address)


def _targets(service: Any) -> list[tuple[list[Any], Any]]:
    """Return each of a service's recipients, with the list that it is in."""
    lists = [
        each for name in _RECIPIENT_LISTS if isinstance(each := getattr(service, name, 0), list)
    ]
    if lists and lists[0]:  # a copy would go with every recipient's own e-mail
        for name in ("cc", "bcc"):
            if isinstance(copies := getattr(service, name, None), set):
                named = isinstance(lists[0][0], tuple)
                lists[0] += [(False, each) if named else each for each in sorted(copies)]
                copies.clear()
    return [(own, target) for own in lists for target in own]


def recipients(address: str) -> list[Recipient]:
    """Return whom an address names: nobody if it is no address, or if Apprise fails just now."""
    found = []
    with suppress(Exception):  # its text may quote the address
        for number, service in enumerate(_services(address)):
            letters = min(round(_MARKUP_ROOM * service.body_maxlen), _MOST_LETTERS)
            whole = Recipient(address, number, None, letters, bool(service.attachment_support))
            if (count := len(_targets(service))) > 1:
                found += [whole._replace(target=n) for n in range(count)]
            else:
                found.append(whole._replace(is_several=len(service) > 1))
    return found


def deliver(recipient: Recipient, title: str, body: str, png: bytes | None = None) -> bool:
    """Send one message, and return whether it was accepted."""
    with suppress(Exception), ExitStack() as stack:  # its text may quote the address
        import apprise

        service = _services(recipient.address)[recipient.service]
        if recipient.target is not None:
            targets = _targets(service)
            for own, _ in targets:
                own.clear()
            own, target = targets[recipient.target]
            own.append(target)
        service.socket_read_timeout = max(service.socket_read_timeout, _ANSWER_S)
        picture = None
        if png:
            picture = Path(stack.enter_context(tempfile.TemporaryDirectory())) / "last-hour.png"
            picture.write_bytes(png)
        return bool(
            apprise.Apprise(service).notify(
                body, title, body_format=apprise.NotifyFormat.TEXT, attach=picture and str(picture)
            )
        )
    return False


def send_test(address: str) -> bool:
    """Send a test, and return whether everybody that an address names has been sent it."""
    sent = [deliver(each, "labapp", "This is a test.") for each in recipients(address)]
    return bool(sent) and all(sent)
