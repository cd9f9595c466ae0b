"""Asking a model, hosted or local, for only those replies that the project has not stored."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import asdict, astuple, dataclass
from pkgutil import resolve_name

from django.conf import settings
from django.db.models import QuerySet, Sum
from django.utils.translation import gettext as _

from metaphorum.chat.endpoints import find_model, is_hosted
from metaphorum.chat.messages import Ending, Reply, Request
from metaphorum.chat.models import ModelCall
from metaphorum.corpora.bulk import chunks
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.kinds import Queue
from metaphorum.projects.models import Project

ANSWERED = (Ending.WHOLE, Ending.CUT, Ending.REFUSED)
_LOOKED_UP_AT_ONCE = 200


@dataclass(frozen=True)
class Model:
    """A checked name. A job keeps it in its parameters."""

    name: str
    identity: str
    """Differs wherever replies may. It names no address, since a server can move."""
    queue: Queue = "default"
    caller: str = "metaphorum.chat.hosted:HostedCaller"

    def digest(self, request: Request) -> str:
        return hashlib.sha256(json.dumps([self.identity, vars(request)]).encode()).hexdigest()

    def caller_for(self, job: RunningJob, token_cap: int) -> "Caller":
        caller: Caller = resolve_name(self.caller)(job, self, token_cap)
        return caller


def hosted_model(name: str, project: Project) -> Model:
    endpoint, served = find_model(name, project.name)
    return Model(f"{endpoint.name}/{served}", f"hosted:{endpoint.name}/{served}")


def choose_model(name: str, project: Project, *, operator: bool = False) -> Model:
    """`ENDPOINT/MODEL`, or else a model that a worker loads."""
    if is_hosted(name):
        return hosted_model(name, project)
    model: Model = resolve_name(settings.LOCAL_MODEL_FINDER)(name, project, operator=operator)
    return model


@dataclass
class Expected:
    """What some requests will cost. Equal ones count once."""

    stored: int = 0
    replies: int = 0
    """Those still to get, which the tokens are for."""
    input_tokens: int = 0
    most_output_tokens: int = 0
    unanswered: int = 0
    """Of those, the ones that were in flight when an earlier attempt ended."""

    def scaled(self, factor: float) -> "Expected":
        return Expected(*(round(count * factor) for count in astuple(self)))

    def __str__(self) -> str:
        counts = {name: f"{count:,}" for name, count in asdict(self).items()}
        said = [
            _(
                "Replies to get: %(replies)s, for about %(input_tokens)s input tokens and at most "
                "%(most_output_tokens)s output tokens."
            )
        ]
        if self.stored:
            said.append(_("Replies that are stored already: %(stored)s."))
        if self.unanswered:
            said.append(
                _("Sent before with no reply, and so perhaps billed twice: %(unanswered)s.")
            )
        return " ".join(said) % counts


def expected(project: Project, model: Model, requests: Iterable[Request]) -> Expected:
    found = Expected()
    for _digest, request, ending in _with_endings(project, model, requests):
        if ending in ANSWERED:
            found.stored += 1
            continue
        found.replies += 1
        found.input_tokens += request.likely_input_tokens
        found.most_output_tokens += request.max_new_tokens
        found.unanswered += ending == ""
    return found


def tokens_used(job: RunningJob) -> dict[str, int]:
    """By all its attempts. Replies that another job had stored cost it nothing."""
    totals = {name: Sum(name, default=0) for name in ("input_tokens", "output_tokens")}
    return ModelCall.objects.filter(job=job.id).aggregate(**totals)


def _with_endings(
    project: Project, model: Model, requests: Iterable[Request]
) -> Iterator[tuple[str, Request, str | None]]:
    """Each distinct request with its digest, and its call's ending if it has a call."""
    seen: set[str] = set()
    for chunk in chunks(requests, _LOOKED_UP_AT_ONCE):
        new = {key: each for each in chunk if (key := model.digest(each)) not in seen}
        seen.update(new)
        calls = ModelCall.objects.filter(project=project, digest__in=new)
        endings = dict(calls.values_list("digest", "ending"))
        yield from ((key, request, endings.get(key)) for key, request in new.items())


class Caller(ABC):
    """A job first gets all its replies, in any order, and then reads them in its own."""

    def __init__(self, job: RunningJob, model: Model, token_cap: int) -> None:
        self.job, self.model, self.token_cap = job, model, token_cap
        self.expected = Expected()
        self.done = 0
        self.has_answers = False
        self._rejected: set[str] = set()

    def get_all(self, requests: Callable[[], Iterable[Request]]) -> None:
        """Logs what that will cost before anything is sent."""
        self.job.progress(0, None, _("Counting tokens"))
        self.expected = expected(self.job.project, self.model, requests())
        self.job.log(str(self.expected))
        self.has_answers = self.expected.stored > 0
        if self.expected.replies:
            self.report_progress()
            self.send(self._missing(requests()))

    def replies(self, requests: Sequence[Request]) -> list[ModelCall]:
        """Also gets any that `get_all` did not know of, such as for items added since."""
        digests = list(map(self.model.digest, requests))
        stored = {call.digest: call for call in self.calls(digests)}
        if not all(key in stored and self._is_settled(key, stored[key].ending) for key in digests):
            self.send(self._missing(requests))
            stored = {call.digest: call for call in self.calls(digests)}
        return [stored[key] for key in digests]

    @abstractmethod
    def send(self, missing: Iterator[tuple[str, Request]]) -> None:
        """Stores a reply under each digest, or raises."""

    def calls(self, digests: Iterable[str]) -> QuerySet[ModelCall]:
        return ModelCall.objects.filter(project=self.job.project, digest__in=list(digests))

    def store(self, replies: dict[str, Reply]) -> None:
        """Not fenced: a reply is paid for and worth keeping, whoever owns the job by now."""
        for digest, reply in replies.items():
            call, is_new = ModelCall.objects.get_or_create(
                project=self.job.project,
                digest=digest,
                defaults={"job_id": self.job.id, **asdict(reply)},
            )
            if not is_new:
                unanswered = ModelCall.objects.filter(pk=call.pk).exclude(ending__in=ANSWERED)
                unanswered.update(job=self.job.id, **asdict(reply))
            if reply.ending is Ending.REJECTED:
                self._rejected.add(digest)
            else:
                self.has_answers = True
        self.done += len(replies)

    def report_progress(self, message: str = "") -> None:
        total = self.expected.stored + max(self.expected.replies, self.done)
        self.job.progress(self.expected.stored + self.done, total, message or _("Asking the model"))

    def _is_settled(self, digest: str, ending: str | None) -> bool:
        return ending in ANSWERED or (ending == Ending.REJECTED and digest in self._rejected)

    def _missing(self, requests: Iterable[Request]) -> Iterator[tuple[str, Request]]:
        for digest, request, ending in _with_endings(self.job.project, self.model, requests):
            if not self._is_settled(digest, ending):
                yield digest, request
