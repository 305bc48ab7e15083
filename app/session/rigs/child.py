"""A process that the session starts, talks to by a pipe, and that ends when the pipe closes."""

import logging
import multiprocessing
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from typing import Any

CONTEXT = multiprocessing.get_context("spawn")
"""The same on every system, and safe beside threads."""


@dataclass(frozen=True)
class Failure:
    """A child's last word."""

    error: str


class Child:
    """Runs `main(pipe, *links, *args)`. `links` are pipes and semaphores, which pass only at the start."""

    def __init__(self, name: str, main: Callable[..., None], links: tuple = (), args: tuple = ()) -> None:
        self.pipe, theirs = CONTEXT.Pipe()
        self.process = CONTEXT.Process(target=_run, args=(theirs, *links), name=f"limen {name}", daemon=True)
        with _deaf_to_ctrl_c():
            self.process.start()
        theirs.close()
        self.send((main, args))

    def send(self, message: Any) -> None:
        """A child that has died is noticed by whoever reads its pipe."""
        with suppress(OSError):
            self.pipe.send(message)

    def close(self, patience: float = 3.0) -> None:
        self.pipe.close()
        self.process.join(patience)
        self.process.kill()
        # One that waits for a dead disk cannot even be killed.
        self.process.join(patience)


@contextmanager
def _deaf_to_ctrl_c() -> Iterator[None]:
    """A process inherits this thread's mask, which covers it until `_run`. Windows has no masks."""
    if sys.platform == "win32":
        yield
        return
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _run(pipe: Connection, *links: Any) -> None:
    # Ctrl-C reaches every process of the terminal, and the session ends them in order. The job comes by
    # the pipe so that its slow imports happen after this line.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.basicConfig(format="%(message)s", level=logging.ERROR)
    try:
        main, args = pipe.recv()
        from threadpoolctl import threadpool_limits

        # Idle BLAS threads spin, on cores that the sound needs.
        threadpool_limits(1)
        main(pipe, *links, *args)
    except (EOFError, ConnectionError):
        pass
    except (OSError, ValueError) as error:
        with suppress(OSError):
            pipe.send(Failure(str(error)))
