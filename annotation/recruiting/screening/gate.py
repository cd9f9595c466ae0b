"""The pages that stand before a round's tasks: consent, guidelines, practice and the test."""

from collections.abc import Callable, Mapping, Sequence

from django.http import HttpResponse, HttpResponseRedirect
from django.shortcuts import render
from django.utils.translation import gettext as _

from annotation.protocol.answers import FaultyAnswers
from annotation.protocol.drafts import Button, Draft
from annotation.protocol.screens import screen_context, sent_answers
from annotation.protocol.span_pictures import pictures
from annotation.recruiting.models import Admission
from annotation.recruiting.screening.admissions import (
    Step,
    answer_step,
    keep_step_draft,
    steps_ahead,
    steps_of,
    stored_answer,
)
from annotation.recruiting.screening.hidden import place_hidden_gold
from annotation.recruiting.screening.pools import has_passed, has_test, pool_of
from annotation.recruiting.screening.settings import Screening, screening_of
from annotation.recruiting.visits import Notice, last_page, notice_page, visit_ending, visit_of
from annotation.rounds.engine.answering import Action
from annotation.rounds.engine.leasing import barred
from annotation.rounds.engine.offers import Idle
from annotation.rounds.people import WorkRequest, draft_key, note_guidelines_seen
from annotation.rounds.work_page import guidelines_page, work_page
from metaphorum import sql

_SECONDS_BETWEEN_TRIES = 20


def screening_gate(
    request: WorkRequest, after_consent: Callable[[WorkRequest], HttpResponse | None]
) -> HttpResponse | None:
    """`after_consent` may put a page of its own before the guidelines and the test."""
    participant, round = request.participant, request.participant.round
    screening = screening_of(round)
    if screening is None or round.is_draft:
        return after_consent(request)
    admission = sql.find(Admission, participant_id=participant.pk)
    pool = pool_of(round)
    only_screens = participant.is_visit and participant.reservation_id is None
    if only_screens:
        # The result is not shown, so a worker who returns the HIT and starts again learns nothing.
        if admission is not None and admission.tested_at is not None:
            return last_page(request)
        passed = None
    else:
        passed = True if pool is None else has_passed(pool, participant.annotator_id)
    if passed is False or (passed is None and not has_test(round)):
        return _not_qualified(request, was_tested=bool(admission and admission.tested_at))
    if (page := closed_page(request)) is not None:
        return page
    if admission is None:
        return _consent(request, screening)
    if (page := after_consent(request)) is not None:
        return page
    admission.participant = participant
    steps = steps_of(round)
    if (page := _feedback_again(request, admission, screening, steps)) is not None:
        return page
    # Members of the pool go straight to work. Without a pool, everyone practises once.
    is_new = passed is None or (pool is None and not _has_worked_before(request))
    if is_new and (ahead := steps_ahead(admission, steps)):
        return _guidelines(request) or _step(request, admission, screening, *ahead)
    if passed is None:
        # Another request has just marked the test.
        return _onward(request)
    place_hidden_gold(round)
    return None


def closed_page(request: WorkRequest) -> HttpResponse | None:
    """Work that was accepted on a marketplace can be finished whatever the round's state."""
    participant = request.participant
    if participant.is_visit:
        return notice_page(request, Notice.OVER) if participant.finished else None
    if (idle := barred(participant)) is None:
        return None
    if (ending := visit_ending(request, idle)) is not None:
        return ending
    response = render(request, "workbench/idle.html", {"round": participant.round, "idle": idle})
    if idle is Idle.PAUSED:
        response["Refresh"] = str(_SECONDS_BETWEEN_TRIES)
    return response


def _not_qualified(request: WorkRequest, *, was_tested: bool) -> HttpResponse:
    if was_tested and visit_of(request.participant) is not None:
        return last_page(request)
    return notice_page(request, Notice.FAILED if was_tested else Notice.NOT_QUALIFIED)


def _has_worked_before(request: WorkRequest) -> bool:
    participant = request.participant
    theirs = participant.round.participants.filter(annotator=participant.annotator_id)
    return theirs.filter(admitted=True).exists()


def _consent(request: WorkRequest, screening: Screening) -> HttpResponse:
    match request.POST.get("consent"):
        case "yes":
            sql.insert(Admission(participant=request.participant), unless_there=True)
            return _onward(request)
        case "no":
            return notice_page(request, Notice.DECLINED)
    return work_page(request, "recruiting/work/consent.html", fixed={"consent": screening.consent})


def _guidelines(request: WorkRequest) -> HttpResponse | None:
    participant, round = request.participant, request.participant.round
    if participant.guidelines_seen or not (guidelines := round.current_guidelines()).text:
        return None
    if request.POST.get("guidelines") == str(guidelines.version):
        note_guidelines_seen(participant, guidelines.version)
        return _onward(request)
    return guidelines_page(request, guidelines)


def _step(
    request: WorkRequest, admission: Admission, screening: Screening, step: Step, *later: Step
) -> HttpResponse:
    if request.method != "POST":
        return _step_page(request, step, Draft.from_stored(admission.draft))
    if request.POST.get("step") != step.key:
        return _onward(request)
    draft, button = Draft(sent_answers(step.questions, request.POST)), request.POST.get("do")
    asks_before_skipping = button == Action.SKIP and draft.has_answers
    if button in (Button.DRAFT, Button.KEEP) or asks_before_skipping:
        keep_step_draft(admission=admission, step=step, draft=draft)
    if button == Button.DRAFT:
        return HttpResponse(status=204)
    if button == Button.KEEP:
        request.notice = _("Your draft is saved.")
        return _step_page(request, step, draft)
    if asks_before_skipping:
        return _step_page(request, step, draft, asks_before_skipping=True)
    sent = None if button in (Action.SKIP, Button.SKIP_ANYWAY) else draft.sent
    try:
        given = answer_step(
            admission=admission, screening=screening, step=step, later=later, sent=sent
        )
    except FaultyAnswers as error:
        keep_step_draft(admission=admission, step=step, draft=draft)
        return _step_page(request, step, draft, faults=error.faults)
    if step.is_practice and sent is not None:
        return _feedback(request, screening, step, given)
    # A skipped item takes its other screens with it.
    if later := tuple(each for each in later if sent is not None or each.item != step.item):
        return _step_page(request, later[0], Draft())
    if admission.passed and not request.participant.is_visit:
        return notice_page(request, Notice.PASSED)
    return _onward(request)


def _step_page(
    request: WorkRequest,
    step: Step,
    draft: Draft,
    *,
    faults: Mapping[str, str] | None = None,
    asks_before_skipping: bool = False,
) -> HttpResponse:
    round = request.participant.round
    fixed = {
        "guidelines.text": round.current_guidelines().text,
        "step.is_practice": step.is_practice,
        "is_first": step.number == 1,
        "asks_before_skipping": asks_before_skipping,
    }
    holes = {
        **screen_context(
            round.protocol, step.questions, step.stimulus, values=draft.sent, faults=faults
        ),
        **_advance(step),
        "step.key": step.key,
        "draft_key": draft_key(request.participant, f"step-{step.key}"),
    }
    template, status = "recruiting/work/step.html", 400 if faults else 200
    return work_page(request, template, fixed=fixed, holes=holes, status=status)


def _advance(step: Step) -> dict[str, str]:
    return {"done": str(step.number - 1), "number": str(step.number), "total": str(step.total)}


def _feedback_again(
    request: WorkRequest, admission: Admission, screening: Screening, steps: Sequence[Step]
) -> HttpResponse | None:
    """After a reload, or for a practice answer that is sent again because its reply was lost."""
    key = request.POST.get("step") or request.GET.get("feedback")
    if not key or request.POST.get("do", Action.ANSWER) != Action.ANSWER:
        return None
    for step in steps:
        if step.is_practice and step.key == key:
            stored = stored_answer(admission, step)
            if stored is not None and stored.values is not None:
                return _feedback(request, screening, step, stored.values)
    return None


def _feedback(
    request: WorkRequest, screening: Screening, step: Step, given: dict[str, str]
) -> HttpResponse:
    round, gold = request.participant.round, step.item.answers
    rule = screening.rule(step.total)
    marks = [
        {
            "prompt": question.prompt,
            "given": question.describe(given[name]),
            "gold": question.describe(gold[name]),
            "pictures": [
                pictures(round.protocol, question, answers[name], step.stimulus)
                for answers in (given, gold)
            ],
            "is_same": given[name] == gold[name],
            "is_close": rule.is_close(question, gold[name], given[name]),
        }
        for question in step.questions
        if (name := question.name) in given
    ]
    # The explanation may speak of every question, so it waits for the item's last screen.
    later = [q.name for screen in round.protocol.screens[step.screen + 1 :] for q in screen]
    explanation = "" if gold.keys() & set(later) else step.item.feedback
    context = {
        **screen_context(round.protocol, step.questions, step.stimulus),
        **_advance(step),
        "questions": "",
        "round": round,
        "step": step,
        "marks": marks,
        "explanation": explanation,
    }
    return render(request, "recruiting/work/feedback.html", context)


def _onward(request: WorkRequest) -> HttpResponse:
    return HttpResponseRedirect(request.work_url, status=303)
