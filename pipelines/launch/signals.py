"""A service manager's SIGTERM does whatever Ctrl-C would do at that moment."""

import contextlib
import signal
import threading
from collections.abc import Callable, Iterator
from typing import Any


@contextlib.contextmanager
def handling(number: int, handler: Callable[[int, Any], None]) -> Iterator[None]:
    """Only the main thread can have signals."""
    if threading.current_thread() is not threading.main_thread():
        yield
        return
    earlier = signal.signal(number, handler)
    try:
        yield
    finally:
        signal.signal(number, earlier)


@contextlib.contextmanager
def sigterm_as_interrupt() -> Iterator[None]:
    with contextlib.ExitStack() as stack:
        # A shell starts a background job so. Beam wraps the handler that it finds, and needs one.
        if not callable(signal.getsignal(signal.SIGINT)):
            stack.enter_context(handling(signal.SIGINT, _interrupt_if_terminated))
        stack.enter_context(handling(signal.SIGTERM, _as_interrupt))
        yield


def on_first_interrupt(stop: Callable[[], object]) -> contextlib.AbstractContextManager[None]:
    """Ctrl-C and SIGTERM call `stop`. A second one interrupts."""

    def handle(number: int, frame: Any) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)
        stop()

    return handling(signal.SIGINT, handle)


def hangup_as_interrupt() -> contextlib.AbstractContextManager[None]:
    """For a terminal that is closed, unless `nohup` has said to go on."""
    hangup = getattr(signal, "SIGHUP", None)
    if hangup is None or signal.getsignal(hangup) == signal.SIG_IGN:
        return contextlib.nullcontext()
    return handling(hangup, signal.default_int_handler)


def _as_interrupt(number: int, frame: Any) -> None:
    handler = signal.getsignal(signal.SIGINT)
    (handler if callable(handler) else signal.default_int_handler)(number, frame)


def _interrupt_if_terminated(number: int, frame: Any) -> None:
    if number == signal.SIGTERM:
        raise KeyboardInterrupt
