"""The `hubknn` command, which runs the notebooks through papermill."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager

# Ctrl-C, `kill`, and the closing of the terminal.
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class CommandError(Exception):
    """A failure that the command reports as a message, without a traceback."""


@contextmanager
def ignoring(*signals: signal.Signals) -> Iterator[None]:
    """Ignore `signals` within the block. A process that is started there ignores them for good."""
    handlers = {number: signal.signal(number, signal.SIG_IGN) for number in signals}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
