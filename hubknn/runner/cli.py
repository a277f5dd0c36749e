"""The entry point of the `hubknn` command, which turns failures and signals into one line."""

import atexit
import os
import signal
import sys

from hubknn.runner import STOP_SIGNALS, CommandError


def main(argv: list[str] | None = None) -> int:
    """Run the command and return its exit status."""
    received: list[int] = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        if len(received) == 1:  # a second signal must not cut the cleaning up short
            raise KeyboardInterrupt

    heeded = [number for number in STOP_SIGNALS if signal.getsignal(number) != signal.SIG_IGN]
    handlers = {number: signal.signal(number, stop) for number in heeded}
    try:
        from hubknn.runner.arguments import dispatch  # here, so that Ctrl-C may cut an import short

        dispatch(sys.argv[1:] if argv is None else argv)
    except BaseException as error:
        if received:  # a library may have turned the KeyboardInterrupt into another exception
            print("hubknn: interrupted; earlier results are untouched.", file=sys.stderr)
            # Jupyter's own exit hook prints tracebacks for a kernel that was only half started.
            atexit.register(os.dup2, os.open(os.devnull, os.O_WRONLY), 2)
            return 128 + received[0]
        if not isinstance(error, CommandError | OSError):
            raise
        print(f"hubknn: {error}", file=sys.stderr)
        return 1
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
    return 0
