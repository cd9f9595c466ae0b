"""What higher apps register in `ready()`. Functions are named, and imported only to be run."""

from dataclasses import dataclass
from typing import Literal, get_args

Queue = Literal["default", "gpu"]
QUEUES: tuple[Queue, ...] = get_args(Queue)


@dataclass(frozen=True)
class JobKind:
    queue: Queue
    run: str
    form: str = ""


@dataclass(frozen=True)
class Periodic:
    name: str
    seconds: float
    run: str


JOB_KINDS: dict[str, JobKind] = {}
PERIODIC_TASKS: dict[str, Periodic] = {}


def register_job_kind(name: str, *, queue: Queue = "default", run: str, form: str = "") -> None:
    """`run` is "module:function"; it takes a `RunningJob` and returns a JSON object or None.

    So is `form`, for a kind whose messages advise options. It takes a `Job`, and returns the form
    that started it and the address at which that can be corrected, or "".
    """
    kind = JobKind(queue, run, form)
    if JOB_KINDS.setdefault(name, kind) != kind:
        raise ValueError(f"The job kind {name!r} is already registered.")


def register_periodic(name: str, seconds: float, run: str) -> None:
    """`run` is "module:function"; the scheduler calls it without arguments, on its own thread."""
    task = Periodic(name, seconds, run)
    if PERIODIC_TASKS.setdefault(name, task) != task:
        raise ValueError(f"The periodic task {name!r} is already registered.")
