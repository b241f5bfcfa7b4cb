"""Taking work from another thread in batches."""

from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import TypeVar

Item = TypeVar("Item")


def drain(queue: SimpleQueue[Item], wait_s: float | None) -> list[Item]:
    """Wait for an item, for ever if `wait_s` is None, and return all that are there by then."""
    items = []
    with suppress(Empty):
        items.append(queue.get(timeout=wait_s))
        for _ in range(queue.qsize()):
            items.append(queue.get_nowait())
    return items
