"""The page that annotators work on: guidelines, then one task at a time."""

from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import urlencode

from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.template.loader import render_to_string
from django.utils.translation import gettext as _
from django.utils.translation import gettext_lazy
from django.views.decorators.http import require_http_methods, require_safe

from annotation.protocol.answers import Answers, FaultyAnswers
from annotation.protocol.drafts import Button, Draft
from annotation.protocol.questions.spans import span_questions
from annotation.protocol.screens import screen_context, sent_answers
from annotation.protocol.settings import Protocol
from annotation.protocol.stimulus import Stimulus
from annotation.recruiting.visits import visit_ending
from annotation.rounds.engine.answering import (
    Action,
    Outcome,
    flag_unit,
    keep_draft,
    offer_for_key,
    stored_answers,
    submit,
)
from annotation.rounds.engine.leasing import barred, next_task
from annotation.rounds.engine.offers import Idle, Offer
from annotation.rounds.launching.ordering import ITEM_GAP, TASK_GAP
from annotation.rounds.models import Assignment, Participant
from annotation.rounds.people import WorkRequest, draft_key, note_guidelines_seen
from annotation.rounds.prefills import is_only_prefilled, prefilled
from annotation.rounds.work_page import guidelines_page, work_page
from annotation.workbench import questionnaire
from annotation.workbench.entry import admit, through_link
from metaphorum.errors import InputError

_SECONDS_BETWEEN_TRIES = 20

_NOTICES: dict[str, object] = {
    "incomplete": gettext_lazy("Your answers are not complete. Finish them, or skip the task."),
    "kept": gettext_lazy("Your draft is saved."),
    "last": gettext_lazy("This is the only task left for you. Answer it, or skip it."),
    "prefilled": gettext_lazy("Pre-filled spans are suggestions. Check each of them."),
    "put-off": gettext_lazy("The task that you put off keeps your answers so far."),
    "replied": gettext_lazy("Your answers are saved. Thank you!"),
    Outcome.CONFLICT: gettext_lazy(
        "You have answered this one before. Save to replace that answer with this one."
    ),
    Outcome.CORRECTED: gettext_lazy("Your correction is saved."),
    Outcome.FLAGGED: gettext_lazy("Thank you. The manager will see your flag."),
    Outcome.SUPERSEDED: gettext_lazy(
        "You had sent that answer before, and changed it since. The later answer stands; "
        "you can change it in your history."
    ),
}


@through_link
@require_http_methods(["GET", "HEAD", "POST"])
def work(request: WorkRequest) -> HttpResponse:
    participant = request.participant
    was_admitted = participant.admitted
    if (gate := admit(request)) is not None:
        return gate
    if isinstance(faults := questionnaire.receive(request, "after"), HttpResponse):
        return faults
    if request.method == "POST" and not faults:
        return _receive(request) if was_admitted else _see_other(request)
    notices = request.GET.getlist("notice")[:3]
    request.notice = _worded(notices)
    if (idle := barred(participant)) is not None:
        return _idle_page(request, idle, faults)
    if _has_guidelines_to_read(participant):
        return _guidelines_page(request)
    found = next_task(participant=participant)
    if isinstance(found, Offer):
        return task_page(request, found, notices=notices)
    return _idle_page(request, found, faults)


@through_link
@require_safe
def guidelines(request: WorkRequest) -> HttpResponse:
    return _guidelines_page(request) if request.participant.admitted else _see_other(request)


def task_page(
    request: WorkRequest,
    offer: Offer,
    *,
    draft: Draft | None = None,
    faults: Mapping[str, str] | None = None,
    notices: Sequence[str] = (),
    asks_before_skipping: bool = False,
    submission_key: str = "",
    status: int = 200,
) -> HttpResponse:
    """The questions hold `draft`, or else the stored draft, saved answer or pre-filled spans."""
    participant, round = request.participant, request.participant.round
    saved = stored_answers(offer.assignment_id)[offer.revision] if offer.revision else {}
    questions = round.protocol.screens[offer.screen]
    suggested = {} if offer.revision else prefilled(round, questions, offer.stimulus)
    request.notice = _worded([*notices, "prefilled"] if suggested else notices)
    draft = draft or (Draft.from_stored(offer.draft) if offer.draft else Draft(saved or suggested))
    screen = screen_context(
        round.protocol,
        questions,
        offer.stimulus,
        values=draft.sent,
        faults=faults,
    )
    fixed = {
        "has_answered": participant.answered > 0,
        "is_correction": offer.revision > 0,
        "asks_before_skipping": asks_before_skipping,
    }
    holes = screen | {
        "submission_key": submission_key or offer.submission_key,
        "assignment": str(offer.assignment_id),
        "draft_key": draft_key(participant, f"{offer.task_id}.{offer.revision}"),
        "guidelines_seen": str(participant.guidelines_seen),
        "done": str(participant.answered),
        "percent": str(_percent_done(participant)),
        "note": draft.note,
        "earlier": described_answers(round.protocol, saved, offer.stimulus) if saved else "",
    }
    return work_page(request, "workbench/task.html", fixed=fixed, holes=holes, status=status)


def described_answers(
    protocol: Protocol, answers: Answers, shown: Stimulus, *, brief: bool = False
) -> str:
    described = [
        (question.prompt, question.describe_as_seen(value, shown))
        for question in protocol.questions
        if (value := answers.get(question.name)) is not None
    ]
    return render_to_string("workbench/answers.html", {"answers": described, "brief": brief})


def _receive(request: WorkRequest) -> HttpResponse:
    participant, form = request.participant, request.POST
    shown = form.get("guidelines", "")[:9]
    version = int(shown) if shown.isdecimal() else None
    if "submission" not in form:
        note_guidelines_seen(participant, version or 0)
        return _see_other(request)
    sent = sent_answers(participant.round.protocol.questions, form)
    draft, button = Draft(sent, form.get("note", "")), form.get("do", Action.ANSWER)
    if button == Button.DRAFT:
        _keep(request, draft)
        return HttpResponse(status=204)
    if button == Button.KEEP:
        return _same_page(request, draft, notices=["kept"])
    if button in (Action.SKIP, Action.FLAG) and _holds_only_suggestions(request, draft):
        draft = Draft(note=draft.note)
    if button == Action.SKIP and draft.has_answers:
        return _same_page(request, draft, asks_before_skipping=True)
    if button not in (*Action, Button.SKIP_ANYWAY):
        raise InputError(_("This form does not belong to your link. Open your link again."))
    action = Action.SKIP if button == Button.SKIP_ANYWAY else Action(button)
    return _act(request, action, draft, version)


def _holds_only_suggestions(request: WorkRequest, draft: Draft) -> bool:
    """A flag saves the answers with it, and must not store a model's spans as a person's."""
    round = request.participant.round
    if not span_questions(round.protocol.questions):
        return False
    offer, _revision = offer_for_key(request.participant, request.POST.get("submission", ""))
    questions = round.protocol.screens[offer.screen]
    return not offer.revision and is_only_prefilled(round, questions, offer.stimulus, draft.sent)


def _act(request: WorkRequest, action: Action, draft: Draft, version: int | None) -> HttpResponse:
    participant, key = request.participant, request.POST.get("submission", "")
    notices = ["flagged"] if action is Action.FLAG or draft.note.strip() else []
    is_flag_with_answers = action is Action.FLAG and draft.has_answers
    if is_flag_with_answers:
        # The flag stands even if the answers, which are checked like any others, are incomplete.
        offer, _revision = offer_for_key(participant, key)
        flag_unit(participant=participant, unit_id=offer.unit_id, note=draft.note)
        action, draft = Action.ANSWER, Draft(draft.sent)
    try:
        receipt = submit(
            participant=participant,
            submission_key=key,
            sent=draft.sent,
            action=action,
            note=draft.note,
            guidelines_version=version,
            go_on=participant.guidelines_seen >= participant.round.guidelines_version,
        )
    except FaultyAnswers as error:
        notices = [*notices, "incomplete"] if is_flag_with_answers else []
        return _same_page(request, draft, faults=error.faults, notices=notices, status=400)
    if receipt.outcome is Outcome.LOCKED:
        raise InputError(_("This answer can no longer be changed. Your earlier answer stands."))
    if receipt.outcome is Outcome.REPEATED and action is Action.ANSWER and not key.endswith(".0"):
        notices.append(Outcome.CORRECTED)
    elif receipt.outcome in _NOTICES and receipt.outcome not in notices:
        notices.append(receipt.outcome)
    if receipt.outcome is Outcome.CONFLICT:
        keep_draft(offer=receipt.offer, draft=(draft := Draft(draft.sent)))
        return task_page(request, receipt.offer, draft=draft, notices=notices, status=409)
    if not isinstance(receipt.next, Offer):
        return _see_other(request, notices)
    if receipt.next.assignment_id == receipt.offer.assignment_id:
        notices.append("last")
    elif action is Action.LATER and draft.has_answers:
        notices.append("put-off")
    return task_page(request, receipt.next, notices=notices)


def _keep(request: WorkRequest, draft: Draft) -> Offer:
    offer, revision = offer_for_key(request.participant, request.POST.get("submission", ""))
    # A draft that arrives after its answer must not pass for a correction.
    if revision == offer.revision:
        keep_draft(offer=offer, draft=draft)
    return offer


def _same_page(request: WorkRequest, draft: Draft, **shown: Any) -> HttpResponse:
    key = request.POST.get("submission", "")
    return task_page(request, _keep(request, draft), draft=draft, submission_key=key, **shown)


def _see_other(request: WorkRequest, notices: Sequence[str] = ()) -> HttpResponse:
    """With no cookie to carry them, the notices go in the address."""
    query = urlencode({"notice": notices}, doseq=True)
    return HttpResponseRedirect(request.work_url + (query and f"?{query}"), status=303)


def _worded(notices: Sequence[str]) -> str:
    return " ".join(str(_NOTICES[name]) for name in notices if name in _NOTICES)


def _has_guidelines_to_read(participant: Participant) -> bool:
    round = participant.round
    if participant.guidelines_seen >= round.guidelines_version:
        return False
    if round.current_guidelines().text:
        return True
    note_guidelines_seen(participant, round.guidelines_version)
    return False


def _guidelines_page(request: WorkRequest) -> HttpResponse:
    return guidelines_page(request, request.participant.round.current_guidelines())


def _idle_page(request: WorkRequest, idle: Idle, faults: Mapping[str, str]) -> HttpResponse:
    if idle is not Idle.EXCLUDED:
        request.afterword = questionnaire.closing_form(request, faults)
    if (last_page := visit_ending(request, idle)) is not None:
        return last_page
    participant = request.participant
    context = {
        "round": participant.round,
        "idle": idle.value,
        "answered": participant.answered,
        "skipped": participant.assignments.filter(state=Assignment.State.SKIPPED).count(),
    }
    if is_waiting := idle in (Idle.NOTHING_FREE, Idle.PAUSED, Idle.NOT_LAUNCHED):
        request.afterword = ""
    response = render(request, "workbench/idle.html", context)
    if is_waiting:
        response["Refresh"] = str(_SECONDS_BETWEEN_TRIES)
    return response


def _percent_done(participant: Participant) -> int:
    """The bar shows how near the end is: of their own share, or of the round's order."""
    round = participant.round
    if participant.reservation is not None:
        limit: int | None = participant.reservation.size
        share = 0.0
    else:
        limit = round.protocol.max_tasks_per_annotator
        share = _share_before(participant.cursor, round.last_position)
    share = max(share, participant.answered / limit if limit else 0)
    return min(int(share * 100), 99) if participant.answered else 0


def _share_before(position: int, last: int) -> float:
    """Items begin at 1, 2, … times the gap, and each has about as many tasks as the last one."""
    (item, within), (items, last_within) = divmod(position, ITEM_GAP), divmod(last, ITEM_GAP)
    return max(item - 1 + min(within / (last_within + TASK_GAP), 1), 0) / max(items, 1)
