"""The `hubknn` command, which runs the notebooks through papermill."""

import signal

# Ctrl-C, `kill`, and the closing of the terminal.
STOP_SIGNALS = [each for each in signal.Signals if each.name in ("SIGINT", "SIGTERM", "SIGHUP")]


class CommandError(Exception):
    """A failure that the command reports as a message, without a traceback."""
