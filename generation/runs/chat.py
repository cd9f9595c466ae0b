"""Where generation meets stored calls: hosted models that write, and local ones that reply."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.db.models import QuerySet
from django.utils.translation import gettext as _

from generation.generators.base import Generator
from generation.modelling.examples import CutText, Example
from generation.modelling.options import Reference
from generation.modelling.reasoning import without_reasoning
from generation.runs.references import check_reference, contents_of
from generation.runs.resolving import resolve_reference, stream_items
from generation.runs.worker import model_work
from metaphorum.chat.calls import Caller, Model, hosted_model
from metaphorum.chat.endpoints import describe_endpoints
from metaphorum.chat.messages import Ending, Request
from metaphorum.corpora.bulk import chunks
from metaphorum.corpora.models import Item
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.projects.models import Project

if TYPE_CHECKING:
    from generation.modelling.chat import ChatModel

_LOCAL_BATCH = 8


def requests_for(generator: Generator, options: Any, items: QuerySet[Item]) -> Iterator[Request]:
    assert generator.requests is not None
    for _id, item in stream_items(items):
        yield from generator.requests(options, item)


class HostedWriter:
    """Also notes what a text does not say: refusals, and what the server calls the model."""

    def __init__(self, job: RunningJob, generator: Generator, options: Any) -> None:
        self._generator, self._options = generator, options
        self.caller = hosted_model(options.model, job.project).caller_for(job, options.token_cap)
        self.refused: list[str] = []
        self.served_by: set[str] = set()
        # Why the server took no request for an item, by the item's key.
        self.rejected: dict[str, str] = {}

    def get_all(self, items: QuerySet[Item]) -> None:
        self.caller.get_all(lambda: requests_for(self._generator, self._options, items))

    def generate(self, items: Sequence[Example]) -> list[list[str]]:
        """A rejected item gets no output at all."""
        assert self._generator.requests is not None
        asked = [self._generator.requests(self._options, item) for item in items]
        calls = iter(self.caller.replies([request for own in asked for request in own]))
        outputs: list[list[str]] = []
        for item, requests in zip(items, asked, strict=True):
            own = list(islice(calls, len(requests)))
            if causes := [call.text for call in own if call.ending == Ending.REJECTED]:
                self.rejected[item.key], own = causes[0], []
            if any(call.ending == Ending.REFUSED for call in own):
                self.refused.append(item.key)
            self.served_by.update(call.served_by for call in own if call.served_by)
            outputs.append([_output(call.text, call.ending) for call in own])
        return outputs


def _output(reply: str, ending: str) -> str:
    """Without the reasoning, which a server with no parser for it leaves before the answer."""
    text = without_reasoning(reply)
    return CutText(text) if ending == Ending.CUT else text


def local_model(name: str, project: Project, *, operator: bool = False) -> Model:
    try:
        reference = check_reference(name, Reference.MODEL, project=project, operator=operator)
    except InputError as error:
        raise InputError(f"{error} {describe_endpoints(project.name)}") from None
    identity = f"local:{reference}:{contents_of(reference, project)}"
    return Model(reference, identity, "gpu", f"{__name__}:LocalCaller")


class LocalCaller(Caller):
    """It costs no money, so it has no cap and stores no intent."""

    @cached_property
    def _loaded(self) -> "ChatModel":
        from generation.modelling.chat import ChatModel

        project, name = self.job.project, self.model.name
        if local_model(name, project, operator=True) != self.model:
            raise InputError(
                _("The model has been replaced since this job began. Start a new job.")
            )
        try:
            return ChatModel(resolve_reference(name, Reference.MODEL, project=project))
        except InputError as error:
            # A mistyped endpoint looks like the owner of a model on the hub.
            raise InputError(f"{error} {describe_endpoints(project.name)}") from error

    def send(self, missing: Iterator[tuple[str, Request]]) -> None:
        with model_work():
            for batch in chunks(missing, _LOCAL_BATCH):
                replies = self._loaded.reply(dict(batch))
                with transaction.atomic():
                    self.store(replies)
                self.report_progress()
