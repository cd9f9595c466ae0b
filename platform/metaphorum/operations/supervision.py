"""Child processes that are restarted when they crash, and that never outlive their parent.

Each is a new interpreter: Windows cannot fork, and on macOS a forked process crashes in the
system's libraries. A child imports this module before it has set Django up.
"""

import logging
import multiprocessing
import os
import pkgutil
import runpy
import signal
import sys
import threading
import time
from collections.abc import Sequence
from multiprocessing.connection import wait
from typing import Any

logger = logging.getLogger(__name__)

GRACE_SECONDS = 10
_LONGEST_PAUSE = 30
_SPAWN = multiprocessing.get_context("spawn")


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From another thread, because the interrupted one may hold the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def give_way_to_the_web_server() -> None:
    """On a shared machine, jobs get the processor time that annotators leave."""
    if sys.platform == "win32":
        from ctypes import c_void_p, windll
        from subprocess import BELOW_NORMAL_PRIORITY_CLASS

        this_process = c_void_p(-1)
        windll.kernel32.SetPriorityClass(this_process, BELOW_NORMAL_PRIORITY_CLASS)
    else:
        os.nice(10)


class Child:
    """A function, named as `module:function`, that is kept running in a process of its own."""

    def __init__(self, name: str, function: str, *arguments: Any) -> None:
        self._name, self._call = name, (function, arguments)
        self._pause = 0.0
        self._start()

    @classmethod
    def command(cls, *arguments: str) -> "Child":
        return cls(" ".join(arguments), f"{__name__}:_run_command", *arguments)

    def _start(self) -> None:
        # A file in the user's working directory must not shadow a module.
        os.environ["PYTHONSAFEPATH"] = "1"
        theirs, self._lifeline = _SPAWN.Pipe(duplex=False)
        with theirs:
            self._process = _SPAWN.Process(target=_run_child, args=(theirs, *self._call))
            self._process.start()
        self._started_at = time.monotonic()
        self._restart_at: float | None = None

    def keep_running(self) -> None:
        if self._process.is_alive():
            return
        now = time.monotonic()
        if self._restart_at is None:
            crashed_at_once = now - self._started_at < 5
            self._pause = min(2 * self._pause + 0.25, _LONGEST_PAUSE) if crashed_at_once else 0
            self._restart_at = now + self._pause
            status = self._process.exitcode
            logger.warning("`%s` ended with status %s; starting it again", self._name, status)
            self._clean_up()
        elif now >= self._restart_at:
            self._start()

    def ask_to_stop(self) -> None:
        self._lifeline.close()

    def finish(self, deadline: float) -> None:
        self._process.join(max(0, deadline - time.monotonic()))
        if self._process.is_alive():
            self._process.kill()
            self._process.join()
        self._clean_up()

    def _clean_up(self) -> None:
        from django.db import Error, connection

        from metaphorum.jobs.presence import process_name
        from metaphorum.jobs.recovery import forget_process

        self._lifeline.close()
        try:
            forget_process(name=process_name(self._process.pid))
        except Error as error:
            logger.warning("Its job must wait for the scheduler: %s", error)
        finally:
            connection.close()


def stop_children(children: Sequence[Child]) -> None:
    for child in children:
        child.ask_to_stop()
    deadline = time.monotonic() + GRACE_SECONDS
    for child in children:
        child.finish(deadline)


def _run_child(lifeline: Any, function: str, arguments: Sequence[Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C also reaches the parent, which acts.
    os.dup2(2, 1)  # Standard output is for the links that the parent prints.
    threading.Thread(target=_stop_with, args=[lifeline], name="lifeline", daemon=True).start()
    pkgutil.resolve_name(function)(*arguments)


def _stop_with(lifeline: Any) -> None:
    """The pipe closes when the parent asks for a stop, and however the parent ends."""
    wait([lifeline])
    if sys.platform == "win32":  # There, `kill` would end the process without calling its handler.
        signal.raise_signal(signal.SIGTERM)
    else:
        os.kill(os.getpid(), signal.SIGTERM)
    time.sleep(GRACE_SECONDS)
    os._exit(1)


def _run_command(*arguments: str) -> None:
    sys.argv[1:] = arguments
    runpy.run_module("metaphorum")
