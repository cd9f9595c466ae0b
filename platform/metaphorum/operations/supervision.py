"""Child processes that are restarted when they crash, and that never outlive their parent."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence

from django.db import Error, connection

from metaphorum.jobs.presence import process_name
from metaphorum.jobs.recovery import forget_process
from metaphorum.operations.web_server import GRACE_SECONDS

logger = logging.getLogger(__name__)

_SUPERVISED = "METAPHORUM_SUPERVISED"
_LONGEST_PAUSE = 30


def stop_on_signals() -> threading.Event:
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        # From another thread, because the interrupted one may hold the event's lock.
        signal.signal(number, lambda *_: threading.Thread(target=stop.set).start())
    return stop


def exit_with_parent() -> None:
    """A child's standard input is a pipe that closes however its parent ends, SIGKILL included."""

    def watch() -> None:
        os.read(0, 1)
        os.kill(os.getpid(), signal.SIGTERM)
        time.sleep(GRACE_SECONDS)
        os.kill(os.getpid(), signal.SIGKILL)

    if os.environ.pop(_SUPERVISED, None):
        threading.Thread(target=watch, name="parent-watch", daemon=True).start()


class Child:
    """One `metaphorum` command, kept running."""

    def __init__(self, *arguments: str, descriptors: Sequence[int] = ()) -> None:
        self._arguments, self._descriptors = arguments, descriptors
        self._pause = 0.0
        self._start()

    def _start(self) -> None:
        # -P: a folder in the user's working directory must not shadow a package.
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "metaphorum", *self._arguments],
            stdin=subprocess.PIPE,
            stdout=sys.stderr,
            pass_fds=self._descriptors,
            env={**os.environ, _SUPERVISED: "1"},
        )
        self._started_at = time.monotonic()
        self._restart_at: float | None = None

    def keep_running(self) -> None:
        if self._process.poll() is None:
            return
        now = time.monotonic()
        if self._restart_at is None:
            crashed_at_once = now - self._started_at < 5
            self._pause = min(2 * self._pause + 0.25, _LONGEST_PAUSE) if crashed_at_once else 0
            self._restart_at = now + self._pause
            command, status = " ".join(self._arguments), self._process.returncode
            logger.warning("`%s` ended with status %s; starting it again", command, status)
            self._clean_up()
        elif now >= self._restart_at:
            self._start()

    def ask_to_stop(self) -> None:
        self._process.terminate()

    def finish(self, deadline: float) -> None:
        try:
            self._process.wait(max(0, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            self._process.kill()
            self._process.wait()
        self._clean_up()

    def _clean_up(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()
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
