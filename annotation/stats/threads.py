"""Keeping linear algebra on one thread while statistics are computed.

The matrices here are small and many. OpenBLAS's threads spin while they wait for each other, so
wherever another process holds a core, more threads make a report many times slower. They gain
nothing on an idle machine either. Torch's own threads are not touched, and the limit is lifted
afterwards, so the rest of a worker or of a user's program keeps its settings.
"""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache

import scipy.linalg  # noqa: F401 (SciPy has a BLAS of its own, which is found only once loaded)
from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = ExitStack()
_callers = 0


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Also a decorator. The limit is the whole process's, so only the last to leave lifts it."""
    global _callers
    with _lock:
        if not _callers:
            _limit.enter_context(_libraries().limit(limits=1))
        _callers += 1
    try:
        yield
    finally:
        with _lock:
            _callers -= 1
            if not _callers:
                _limit.close()


@cache
def _libraries() -> ThreadpoolController:
    """Finding them takes milliseconds, which is longer than many a comparison."""
    return ThreadpoolController().select(user_api="blas")
