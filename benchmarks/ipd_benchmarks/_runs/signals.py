"""SIGTERM, which is how a scheduler ends a job, stops a run as Ctrl-C does."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

# On Windows, Ctrl-C gets through only between waits.
WAKE_SECONDS = 0.2
TERMINATED_EXIT_CODE = 128 + signal.SIGTERM


class _Terminated(KeyboardInterrupt):
    pass


@contextmanager
def stopping_on_sigterm() -> Iterator[None]:
    """The program then exits with the usual code. A handler of its own is left in charge."""
    on_main_thread = threading.current_thread() is threading.main_thread()
    if not on_main_thread or signal.getsignal(signal.SIGTERM) != signal.SIG_DFL:
        yield
        return
    signal.signal(signal.SIGTERM, _interrupt)
    try:
        yield
    except _Terminated as stop:
        end = SystemExit(TERMINATED_EXIT_CODE)
        vars(end).update(vars(stop))
        raise end from None
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)


def _interrupt(number: int, frame: object) -> None:
    # Schedulers often signal the job and its process group too. That is no request to drop replies.
    signal.signal(signal.SIGTERM, lambda number, frame: None)
    raise _Terminated
