"""Asking a model for its verdicts: the preview, the start and the job."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import asdict, dataclass
from itertools import islice
from typing import Any, Literal, Self

from django.db import transaction
from django.db.models import QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _
from pydantic import Field, ValidationError, field_validator, model_validator

from annotation.judges.apps import JUDGE_JOB
from annotation.judges.models import Judge, judges_of
from annotation.judges.prompts import DEFAULT_PROMPT, Prompter, Sheet
from annotation.judges.replies import read_reply
from annotation.judges.storage import NewVerdict, add_subjects, checked_name, publishing
from annotation.judges.subjects import Planned, Subjects, check_texts
from annotation.protocol.questions.base import Settings
from annotation.rounds.models import Round
from metaphorum.chat.calls import Caller, Expected, Model, choose_model, expected, tokens_used
from metaphorum.chat.messages import TOKEN_CAP, Ending, Request
from metaphorum.corpora.bulk import chunks
from metaphorum.errors import InputError, describe_faults
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import job_under_way, submit_job
from metaphorum.projects.audit import audit
from metaphorum.projects.models import User
from metaphorum.wording import gettext, setting

SUBJECTS_FOR_A_PAGE = 5000
_SUBJECTS_PER_WRITE = 100


class Recipe(Settings):
    """All that decides a judge's verdicts, besides its round."""

    model: str = Field(min_length=1, max_length=300, description="ENDPOINT/MODEL, or a local one.")
    prompt: str = Field(DEFAULT_PROMPT, max_length=50_000, description="The judge's instructions.")
    samples: int = Field(1, ge=1, le=20, description="How often each question is put.")
    temperature: float = Field(0, ge=0, le=2, description="Sampling: higher is more varied.")
    max_new_tokens: int = Field(
        1024, ge=1, le=32_768, description="A longer reply is cut off, and gives no verdict."
    )
    seed: int | None = Field(
        None, ge=0, lt=2**31, description="Is sent to the server. Another seed gets new replies."
    )
    reasoning_effort: Literal["", "none", "minimal", "low", "medium", "high"] = Field(
        "", description="For a reasoning model, which is then sent no temperature."
    )

    @field_validator("prompt")
    @classmethod
    def _asks_the_questions(cls, prompt: str) -> str:
        if "{questions}" not in prompt:
            raise ValueError(gettext("write {questions} where the round's questions belong"))
        if "\0" in prompt:
            raise ValueError(gettext("remove the NUL character"))
        return prompt.replace("\r\n", "\n").strip()

    @model_validator(mode="after")
    def _samples_can_differ(self) -> Self:
        if self.reasoning_effort and self.temperature:
            raise ValueError(
                gettext("{effort} cannot go with a temperature", effort=setting("reasoning_effort"))
            )
        if self.samples > 1 and not (self.temperature or self.reasoning_effort):
            raise ValueError(
                gettext(
                    "{samples} samples would all be the same. Set a temperature",
                    samples=self.samples,
                )
            )
        return self


class JudgeOptions(Recipe):
    token_cap: int = Field(
        TOKEN_CAP, ge=1, lt=2**53, description="The job stops before it has used more tokens."
    )


def parse_judge_options(values: Mapping[str, Any]) -> JudgeOptions:
    try:
        return JudgeOptions.model_validate(values)
    except ValidationError as error:
        faults = describe_faults(error).rstrip(".")
        raise InputError(gettext("Bad options. {faults}.", faults=faults)) from None


class _Examination:
    def __init__(self, round: Round, recipe: Recipe, guidelines_version: int) -> None:
        self.subjects, self._recipe = Subjects(round), recipe
        guidelines = round.guidelines.get(version=guidelines_version).text
        self._prompter = Prompter(round.protocol, guidelines, recipe.prompt)

    def put(self, subject: Planned) -> Iterator[tuple[Sheet, Request]]:
        recipe = self._recipe
        for sheet in self._prompter.sheets(subject.shown) if subject.shown else ():
            for sample in range(recipe.samples):
                request = Request(
                    sheet.turns,
                    recipe.max_new_tokens,
                    float(recipe.temperature),
                    seed=recipe.seed,
                    reasoning_effort=recipe.reasoning_effort or None,
                    sample=sample,
                )
                yield sheet, request

    def requests(self, subjects: Iterable[Planned]) -> Iterator[Request]:
        return (request for subject in subjects for _sheet, request in self.put(subject))

    def first_sheets(self) -> list[Sheet]:
        """One for each screen."""
        found = (list(self._prompter.sheets(each.shown)) for each in self.subjects if each.shown)
        first = next(filter(None, found), [])
        return [sheet for sheet in first if sheet.order == first[0].order]


@dataclass(frozen=True)
class Preview:
    prompts: list[list[dict[str, str]]]
    """The turns for each screen of the first unit."""
    items: int
    expected: Expected
    is_scaled: bool
    """The counts are scaled up from the first units."""


def preview_judge(
    *, round: Round, options: Mapping[str, Any], operator: bool = False, most: int | None = None
) -> Preview:
    """Nothing is sent. `most` bounds the work, for somebody who waits for a page."""
    checked, model = _checked(round, options, operator)
    examination = _Examination(round, checked, round.guidelines_version)
    subjects = iter(examination.subjects)
    cost = expected(round.project, model, examination.requests(islice(subjects, most)))
    if is_scaled := next(subjects, None) is not None:
        cost = cost.scaled(max(examination.subjects.likely_count / (most or 1), 1))
    prompts = [sheet.turns for sheet in examination.first_sheets()]
    return Preview(prompts, examination.subjects.items, cost, is_scaled)


def _checked(
    round: Round, options: Mapping[str, Any], operator: bool
) -> tuple[JudgeOptions, Model]:
    check_texts(round)
    checked = parse_judge_options(options)
    model = choose_model(checked.model.strip(), round.project, operator=operator)
    return checked.model_copy(update={"model": model.name}), model


def judge_jobs(round: Round) -> QuerySet[Job]:
    return Job.objects.filter(project=round.project, kind=JUDGE_JOB, params__round=round.pk)


def start_judge(
    *,
    round: Round,
    name: str,
    options: Mapping[str, Any],
    replace: bool = False,
    user: User | None = None,
    operator: bool = False,
) -> Job:
    """Asking again for the same judge brings it up to date, and buys only what is new."""
    name, (checked, model) = checked_name(name), _checked(round, options, operator)
    params: dict[str, Any] = {
        "round": round.pk,
        "name": name,
        "recipe": checked.model_dump(exclude={"token_cap"}),
        "model": asdict(model),
        "guidelines_version": round.guidelines_version,
        "token_cap": checked.token_cap,
    }
    with transaction.atomic():
        Round.objects.select_for_update(no_key=True).get(pk=round.pk)
        earlier = judges_of(round).filter(name=name).first()
        if earlier and not replace and not params["recipe"].items() <= earlier.recipe.items():
            raise InputError(
                _(
                    "The round has a judge “%(name)s” that was made another way. Use a new name, "
                    "or ask to replace it."
                )
                % {"name": name}
            )
        if job := job_under_way(judge_jobs(round), params, name_in="name"):
            return job
        project, about = round.project, {"round": round.name, "judge": name, "model": model.name}
        audit("judge.requested", project=project, user=user, **about)
        title = _("Judge %(round)s with “%(judge)s”") % about
        return submit_job(
            project=project,
            kind=JUDGE_JOB,
            title=title,
            params=params,
            user=user,
            queue=model.queue,
        )


def run(job: RunningJob) -> dict[str, Any]:
    params = job.params
    round = Round.objects.filter(pk=params["round"]).select_related("project", "dataset").first()
    if round is None:
        raise InputError(_("The round has been deleted."))
    version = params["guidelines_version"]
    examination = _Examination(round, Recipe(**params["recipe"]), version)
    caller = Model(**params["model"]).caller_for(job, params["token_cap"])
    caller.get_all(lambda: examination.requests(examination.subjects))
    instructions = [sheet.instructions for sheet in examination.first_sheets()]
    recipe = params["recipe"] | {"instructions": instructions}
    judge = Judge(
        round=round, name=params["name"], recipe=recipe, guidelines_version=version, job_id=job.id
    )
    with publishing(round, [judge], job.fenced):
        _write(judge, examination, caller)
    used = tokens_used(job)
    return {
        "judge": judge.pk,
        **judge.summary,
        **used,
        "summary": f"{describe(judge)} "
        + _("Tokens used: %(input_tokens)d in and %(output_tokens)d out.") % used,
        "url": reverse("judges:list", args=[job.project.name, round.name]),
    }


def _write(judge: Judge, examination: _Examination, caller: Caller) -> None:
    tokens: dict[int, tuple[int, int]] = {}
    served_by, rejection = set(), _("The round has nothing to judge.")
    for subjects in chunks(examination.subjects, _SUBJECTS_PER_WRITE):
        asked = [list(examination.put(subject)) for subject in subjects]
        calls = iter(caller.replies([request for own in asked for _sheet, request in own]))
        verdicts: list[list[NewVerdict]] = [[] for _subject in subjects]
        for found, own in zip(verdicts, asked, strict=True):
            for (sheet, request), call in zip(own, calls, strict=False):
                about = (request.sample, ",".join(map(str, sheet.order)), call.pk)
                found += [NewVerdict(*s, *about) for s in read_reply(sheet, call.text, call.ending)]
                if call.ending == Ending.REJECTED:
                    rejection = call.text
                else:
                    tokens[call.pk] = (call.input_tokens, call.output_tokens)
                    served_by.add(call.served_by)
        add_subjects(judge, list(zip(subjects, verdicts, strict=True)), caller.job.fenced)
    if not tokens:
        raise InputError(rejection)
    judge.summary = {
        "replies": len(tokens),
        "input_tokens": sum(each[0] for each in tokens.values()),
        "output_tokens": sum(each[1] for each in tokens.values()),
        "served_by": sorted(served_by - {""}),
    }


def describe(judge: Judge) -> str:
    said = _("“%(name)s” gave %(verdicts)d verdicts on %(items)d items.")
    said %= {"name": judge.name, **judge.summary}
    if not judge.faults:
        return said
    faults = "; ".join(f"{label}: {count}" for label, count in judge.faults)
    return f"{said} " + _("Warning: some answers give no verdict. %(faults)s.") % {"faults": faults}
