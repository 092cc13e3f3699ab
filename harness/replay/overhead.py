"""Compiling and recording: work that a training needs first, but that is no part of it."""

import threading
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

Observer = Callable[[], AbstractContextManager[object]]


class _Thread(threading.local):
    observers: tuple[Observer, ...] = ()


_this_thread = _Thread()


@contextmanager
def observed_by(observer: Observer) -> Iterator[None]:
    """Have this thread's overhead run inside `observer()`, so that a measure can leave it out."""
    before = _this_thread.observers
    _this_thread.observers = (*before, observer)
    try:
        yield
    finally:
        _this_thread.observers = before


@contextmanager
def overhead() -> Iterator[None]:
    """Mark the work inside as overhead."""
    observers, _this_thread.observers = _this_thread.observers, ()
    try:
        with ExitStack() as stack:
            for observer in observers:
                stack.enter_context(observer())
            yield
    finally:
        _this_thread.observers = observers
