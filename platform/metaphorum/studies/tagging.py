"""Pre-filling a round's spans with a tagger of metaphorical words: the job, form and API."""

from typing import Any

from django.http import HttpResponse
from django.shortcuts import redirect
from django.template.loader import render_to_string
from django.urls import path, reverse
from django.utils.translation import gettext as _
from django.views.decorators.http import require_POST
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from annotation.protocol.questions.spans import span_questions
from annotation.rounds.api.base import RoundAPIView
from annotation.rounds.models import Prefill, Round
from annotation.rounds.prefills import (
    hidden_gold_of,
    question_to_prefill,
    store_prefills,
    targets_of,
)
from annotation.rounds.views.base import round_view
from generation.modelling.options import Reference
from generation.runs.models import Checkpoint
from generation.runs.references import check_reference
from generation.runs.resolving import resolve_reference
from generation.runs.worker import model_work
from metaphorum.corpora.bulk import chunks
from metaphorum.errors import InputError
from metaphorum.jobs.api import JobSerializer
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import submit_job
from metaphorum.projects.access import ProjectRequest
from metaphorum.projects.models import User
from metaphorum.studies.apps import TAGGING_JOB
from metaphorum.tables.marks import Span

_TAGGER = "metaphor-words"
_TEXTS_AT_ONCE = 512


def start_tagging(
    *,
    round: Round,
    model: str,
    question: str = "",
    user: User | None = None,
    operator: bool = False,
) -> Job:
    params = {
        "round": round.pk,
        "question": question_to_prefill(round, question).name,
        "model": check_reference(
            model, Reference.CHECKPOINT, project=round.project, operator=operator
        ),
    }
    title = _("Pre-fill %(round)s") % {"round": round.name}
    return submit_job(
        project=round.project, kind=TAGGING_JOB, title=title, params=params, user=user
    )


def run_tagging(job: RunningJob) -> dict[str, Any]:
    round = Round.objects.filter(pk=job.params["round"]).first()
    if round is None:
        raise InputError(_("The draft was deleted."))
    texts = {Prefill.digest_of(target.shown): target.shown.text for target in targets_of(round)}
    gold = {digest: shown.text for digest, shown in hidden_gold_of(round).items()}
    with model_work():
        spans = _tag(job, texts | gold, round.protocol.judged_language)
    name = job.params["model"].partition(":")[2].rstrip("/").rpartition("/")[2]
    with job.fenced():
        made = store_prefills(
            round=round,
            question=job.params["question"],
            spans=spans,
            texts=texts.keys(),
            source=f"the tagger {name}",
            user=job.user,
        )
    if unread := len(texts.keys() - spans.keys()):
        made.notes.append(
            _("Texts in a language that it does not know: %(count)d.") % {"count": unread}
        )
    url = reverse("rounds:prefill", args=[round.project.name, round.name])
    return {"texts": made.texts, "spans": made.spans, "summary": made.summary, "url": url}


def _tag(job: RunningJob, texts: dict[str, str], language: str | None) -> dict[str, list[Span]]:
    from generation.languages import LanguageMix, unread_language
    from generation.wordlevel.model import WordModel
    from generation.wordlevel.spans import placed_words, spans_of

    job.progress(0, None, _("Loading the model"))
    folder = resolve_reference(job.params["model"], Reference.CHECKPOINT, project=job.project)
    model = WordModel.load(folder)
    if model.settings.task != "metaphor":
        raise InputError(_("This model scores novelty. Give one trained as metaphor-words."))
    known = model.settings.languages
    presumed = language.partition("-")[0] if language else known[0] if len(known) == 1 else None
    mix = LanguageMix(list(texts.values()), presumed)
    reasons = {digest: unread_language(mix.of(text), known) for digest, text in texts.items()}
    readable = [digest for digest, reason in reasons.items() if not reason]
    if texts and not readable:
        raise InputError(f"Nothing is pre-filled, as {next(iter(reasons.values()))}.")
    spans: dict[str, list[Span]] = {}
    for group in chunks(readable, _TEXTS_AT_ONCE):
        placed = [placed_words(texts[digest]) for digest in group]
        predicted = model.predict([[word for word, _place in own] for own in placed])
        for digest, own, values in zip(group, placed, predicted, strict=True):
            spans[digest] = spans_of(own, [value >= model.threshold for value in values])
        job.progress(len(spans), len(readable), _("Tagging"))
    return spans


def tagger_form(request: ProjectRequest, round: Round) -> str:
    context = {
        "round": round,
        "taggers": Checkpoint.objects.ready(round.project).filter(generator=_TAGGER),
        "questions": list(span_questions(round.protocol.questions)),
    }
    return render_to_string("studies/_tag_round.html", context, request)


@require_POST
@round_view()
def tag_round(request: ProjectRequest, round: Round) -> HttpResponse:
    model, question = request.POST.get("model", ""), request.POST.get("question", "")
    return redirect(start_tagging(round=round, model=model, question=question, user=request.user))


class TaggingSerializer(serializers.Serializer[Any]):
    model = serializers.CharField(help_text="A checkpoint of metaphor-words.")
    question = serializers.CharField(default="")


class Tagging(RoundAPIView):
    @extend_schema(
        operation_id="prefills_tag", request=TaggingSerializer, responses={202: JobSerializer}
    )
    def post(self, request: Request, **_names: str) -> Response:
        """Pre-fill the round's spans with a tagger."""
        given = self.validated(TaggingSerializer)
        job = start_tagging(round=self.round, user=self.user, **given)
        return Response(JobSerializer(job).data, status=202)


_PATH = "<slug:project>/rounds/<slug:round>/prefill/tagger/"

PAGE_ROUTES = [path(f"p/{_PATH}", tag_round, name="tag-round")]
API_ROUTES = [path(f"projects/{_PATH}", Tagging.as_view())]
