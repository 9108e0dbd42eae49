"""Facts about this computer that a user should hear, and that belong in no result, such as the device."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

_listeners: list[Callable[[str], object]] = []


def post(sentence: str) -> None:
    """Tell every listener, in the calling thread."""
    for listener in tuple(_listeners):
        listener(sentence)


@contextmanager
def heard_by(listener: Callable[[str], object]) -> Iterator[None]:
    """Pass the notices that are posted meanwhile to `listener`."""
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)
