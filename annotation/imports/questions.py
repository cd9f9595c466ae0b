"""The questions of an imported round, worked out from the answers or given by options."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from typing import Any, get_args

from django.utils.translation import gettext as _

from annotation.protocol.questions.base import QUESTION_TYPES, Question
from annotation.protocol.questions.spans import Spans
from annotation.protocol.settings import parse_protocol
from annotation.stats.criteria import CriterionType
from annotation.stats.inferring import StatedWeights, infer_criterion, reweighed
from annotation.stats.vocabulary import Level
from metaphorum.errors import InputError
from metaphorum.tables import ReadOptions, format_number, parse_number
from metaphorum.tables.findings import listing, quote
from metaphorum.tables.lists import labels_in
from metaphorum.tables.marks import holds_spans

MOST_QUESTIONS = 200
_LONGEST_OPTION = 200
_FINEST_STEP = 17


def questions_for(
    values: Mapping[str, Counter[str]],
    options: ReadOptions,
    settings: Mapping[str, Any],
    earlier: Sequence[tuple[Question, Collection[str]]],
    stated: Mapping[str, StatedWeights],
) -> list[dict[str, Any]]:
    """`values` holds all answers, and `earlier` the round's questions with those stored before."""
    if len(values) > MOST_QUESTIONS:
        raise InputError(
            _("A round has at most %(most)d criteria. Check which column is “criterion”.")
            % {"most": MOST_QUESTIONS}
        )
    types = _by_criterion("--type", settings.get("type"), list(QUESTION_TYPES.all()), values)
    levels = _by_criterion("--level", settings.get("level"), get_args(Level), values)
    kept = {question.name: (question, stored) for question, stored in earlier}
    questions, scale, weights = [], options.scale, options.weights
    for name, given in values.items():
        type_, level = types.get(name) or types.get(""), levels.get(name) or levels.get("")
        before, stored = kept.get(name, (None, ()))
        if name not in types and holds_spans(given):
            questions.append(_spans_question(name, given, before, weights, stated.get(name)))
            continue
        if before and not (type_ or level or scale) and not _misfits(before, given):
            questions.append(before.model_dump(mode="json"))
            continue
        ends = scale or (_given_ends(before, stored) if before else None)
        question = _question(name, given, ends, type_, level, name in levels)
        if before and stored and not type_:
            # One slip in a further file must not turn a scale into categories or a slider.
            was = before.criteria()[0]
            is_settled = was.is_numeric and len(stored) > 1 and not scale
            is_other = question["type"] not in (was.type, "scale")
            if is_settled and is_other and (misfits := _misfits(before, given)):
                raise _off_the_scale(name, misfits)
            if was.type == question["type"] and "level" in question and not level:
                question["level"] = was.level
        questions.append({"name": name, "prompt": name} | question)
    return questions


def _spans_question(
    name: str,
    values: Collection[str],
    before: Question | None,
    weights: Mapping[str, float],
    stated: StatedWeights | None,
) -> dict[str, Any]:
    """A further file may add categories and severities. Earlier weights stay, unless given anew."""
    found = Spans.inferred(values, stated)
    if isinstance(before, Spans):
        found["severities"] |= before.severities
        known = {*before.categories, *before.main_categories}
        new = {each: own for each, own in found["weights"].items() if each not in known}
        found["weights"] = new | before.weights
    found["severities"] = reweighed(found["severities"], weights)
    return found | {"name": name, "prompt": name, "type": "spans"}


def _given_ends(question: Question, stored: Collection[str]) -> tuple[float, float] | None:
    """A scale that was given does not grow. One that is wider than its answers was given too."""
    criterion = question.criteria()[0]
    if criterion.minimum is None or criterion.maximum is None:
        return None
    ends, numbers = (criterion.minimum, criterion.maximum), list(map(float, stored))
    is_wider = len(stored) > 1 and ends != (min(numbers), max(numbers))
    return ends if is_wider or question.model_dump().get("ends_given") else None


def _off_the_scale(name: str, values: Collection[str]) -> InputError:
    return InputError(
        _(
            "These answers to %(name)s are off its scale: %(values)s. Correct them, or change "
            "the question with --scale or --type."
        )
        % {"name": quote(name), "values": listing(sorted(values))}
    )


def _not_of_type(name: str, type_: str, values: Collection[str]) -> InputError:
    return InputError(
        _("The answers to %(name)s do not fit a %(type)s: %(values)s. Choose another --type.")
        % {"name": quote(name), "type": type_, "values": listing(sorted(values, reverse=True))}
    )


def describe(question: Question) -> str:
    criterion = question.criteria()[0]
    parts = [question.type, listing(value for value, _label in question.points())]
    if criterion.maximum is not None:
        parts[1] = f"{criterion.minimum:g}–{criterion.maximum:g}"
    if criterion.option_of:
        parts.append(_("several at once"))
    elif criterion.is_measured:
        parts.append(criterion.level)
    return f"{quote(question.name)}: {', '.join(filter(None, parts))}"


def _by_criterion(
    option: str, given: Sequence[str] | None, choices: Sequence[str], criteria: Collection[str]
) -> dict[str, str]:
    """The empty name stands for every criterion."""
    chosen = {}
    for argument in given or ():
        name, _equals, choice = (part.strip() for part in argument.rpartition("="))
        if choice not in choices:
            raise InputError(
                _("%(option)s is one of %(choices)s; not %(given)s.")
                % {"option": option, "choices": ", ".join(choices), "given": quote(choice)}
            )
        if name and name not in criteria:
            raise InputError(
                _("The file has no criterion %(name)s. It has %(known)s.")
                % {"name": quote(name), "known": listing(criteria, 30)}
            )
        chosen[name] = choice
    return chosen


def _misfits(question: Question, values: Collection[str]) -> list[str]:
    found = []
    for value in values:
        try:
            question.parse(value)
        except InputError:
            found.append(value)
    return found


def _question(
    name: str,
    values: Counter[str],
    scale: tuple[float, float] | None,
    type_: str | None,
    level: str | None,
    level_is_its_own: bool,
) -> dict[str, Any]:
    if not values:
        return {"type": "text", "required": False}
    if type_ in (None, "choice") and (options := labels_in(values)):
        return {"type": "choice", "multiple": True, "options": options}
    if type_ and type_ not in get_args(CriterionType):
        # A type that has answers of its own kind says what they show.
        own = {"type": type_} | QUESTION_TYPES.get(type_).inferred(values)
        asked = parse_protocol({"questions": [{"name": name, "prompt": name} | own]})
        if misfits := _misfits(asked.questions[0], values):
            raise _not_of_type(name, type_, misfits)
        return own
    inferred = infer_criterion(name, values, scale, given=values.total())
    unfit = [v for v in values if v != v.strip() or not 0 < len(v) <= _LONGEST_OPTION]
    if type_ is None and inferred.positive and inferred.is_numeric and level in (None, "nominal"):
        type_ = "choice"
    type_ = type_ or ("text" if unfit else inferred.type)
    if type_ == "text":
        return {"type": "text", "max_length": 30_000}
    numbers = sorted(n for value in values if (n := parse_number(value)) is not None)
    if type_ == "choice":
        if unfit:
            raise _not_of_type(name, type_, unfit)
        if level not in (None, "nominal") and not inferred.is_numeric and level_is_its_own:
            raise InputError(
                _("The answers to %(name)s are words, which have no order. Write them as numbers.")
                % {"name": quote(name)}
            )
        options = list(map(format_number, numbers)) if inferred.is_numeric else sorted(values)
        level = level if inferred.is_numeric and level else "nominal"
        return {"type": "choice", "options": options, "positive": inferred.positive, "level": level}
    if not inferred.is_numeric or (type_ == "scale" and not all(n.is_integer() for n in numbers)):
        raise _not_of_type(name, type_, values)
    low, high = scale or (numbers[0], numbers[-1])
    if outside := [format_number(n) for n in numbers if not low <= n <= high]:
        raise _off_the_scale(name, outside)
    usual_level = {"scale": "ordinal", "slider": "interval"}[type_]
    question = {
        "type": type_,
        # Where everyone gave one answer, the scale is not known, but it needs two ends.
        "min": low - (low == high and low > 0),
        "max": high + (low == high and low <= 0),
        "level": level or (inferred.level if type_ == inferred.type else usual_level),
        "copy_value": inferred.copy_value,
        "ends_given": scale is not None,
    }
    if type_ == "slider":
        places = max(len(value.partition(".")[2]) for value in values)
        question["step"] = 10.0 ** -min(places, _FINEST_STEP)
    return question
