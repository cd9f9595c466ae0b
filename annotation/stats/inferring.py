"""What kind of question a set of answers came from, where nothing else says."""

from collections.abc import Collection, Iterable, Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from annotation.stats.criteria import Criterion
from annotation.stats.span_criteria import WEIGHTS_COLUMN, SpanScoring
from metaphorum.errors import InputError
from metaphorum.tables import JudgmentRecord, Reading, format_number, parse_number
from metaphorum.tables.findings import listing, quote
from metaphorum.tables.marks import Span, main_category
from metaphorum.tables.names import normalise
from metaphorum.wording import gettext as _

DIRECTION_COLUMN = "lower_is_better"

_LONGEST_SCALE = 10
_FEW_OPTIONS, _MOST_OPTIONS = 20, 1000
_YES = {"yes", "y", "true", "metaphor", "metaphoric", "metaphorical", "是"}
_COPIES_SCORE_HIGHEST = {
    "fluency",
    "similarity",
    "sentence similarity",
    "semantic similarity",
    "ss",
}
_COPIES_SCORE_LOWEST = {"metaphoricity"}
# Freitag et al. (2021), with the MQM standard's "critical" and Appraise's word for none.
_MQM_SEVERITIES = {"neutral": 0, "undecided": 0, "minor": 1, "major": 5, "critical": 25}
_MQM_CATEGORIES = {"nontranslation": 25, "sourceissue": 0, "sourceerror": 0}
_MINOR_PUNCTUATION = 0.1
_BySeverity = dict[str, Annotated[float, Field(ge=0, le=1e6)]]


class StatedWeights(BaseModel):
    severities: _BySeverity
    weights: dict[str, _BySeverity] = {}


def infer_criterion(
    name: str,
    answers: Collection[str],
    scale: tuple[float, float] | None = None,
    *,
    given: int | None = None,
) -> Criterion:
    """From the distinct answers, with numbers written as `read_judgments` gives them.

    Words, and 0 and 1 alone, are nominal; whole numbers over a short range are an
    ordinal scale; other numbers are on an interval scale. Its ends are set only if `scale` is.
    Words are free text if there are very many, or if nearly all of the `given` answers differ.
    """
    numbers = [n for answer in answers if (n := parse_number(answer)) is not None]
    is_numeric = set(map(format_number, numbers)) == set(answers)
    if not numbers or not is_numeric:
        hardly_repeat = given is not None and len(answers) > max(_FEW_OPTIONS, 0.8 * given)
        if hardly_repeat or len(answers) > _MOST_OPTIONS:
            return Criterion(name, "text", "nominal")
        yes = [answer for answer in answers if answer.casefold() in _YES]
        positive = yes[0] if len(yes) == 1 and len(answers) <= 2 else None
        return Criterion(
            name, "choice", "nominal", options=tuple(sorted(answers)), positive=positive
        )
    if scale is None and set(numbers) == {0, 1}:
        return Criterion(name, "scale", "nominal", minimum=0, maximum=1, positive="1")

    low, high = scale or (min(numbers), max(numbers))
    is_short = high - low <= _LONGEST_SCALE and all(float(n).is_integer() for n in numbers)
    words = name.casefold().replace("_", " ")
    return Criterion(
        name,
        "scale" if is_short else "slider",
        "ordinal" if is_short else "interval",
        minimum=low if scale else None,
        maximum=high if scale else None,
        copy_value=high
        if words in _COPIES_SCORE_HIGHEST
        else low
        if words in _COPIES_SCORE_LOWEST
        else None,
    )


def stated_weights(reading: Reading[JudgmentRecord]) -> dict[str, StatedWeights]:
    """By question, where the file is a round's export."""
    table, found = reading.table, dict[str, StatedWeights]()
    if (place := table.locate(WEIGHTS_COLUMN)) is None or "criterion" not in reading.mapping:
        return found
    question = table.require(reading.mapping["criterion"])
    cells = {(row[question].strip(), row[place]) for _number, row in table.rows()}
    for name, cell in sorted(each for each in cells if each[1].strip()):
        try:
            stated = StatedWeights.model_validate_json(cell)
        except ValidationError:
            stated = None
        if stated is None or found.setdefault(name, stated) != stated:
            raise InputError(
                _(
                    "The column %(column)s does not give one set of weights for %(name)s. Remove "
                    "it, and give the weights with --weight."
                )
                % {"column": quote(WEIGHTS_COLUMN), "name": quote(name)}
            )
    return found


def stated_lower(reading: Reading[Any]) -> set[str]:
    """The questions in which lower is better, where the file is a round's export."""
    table = reading.table
    if (place := table.locate(DIRECTION_COLUMN)) is None or "criterion" not in reading.mapping:
        return set()
    reading.summary.columns[table.header[place]] = DIRECTION_COLUMN
    question = table.require(reading.mapping["criterion"])
    said = {(row[question].strip(), row[place].strip().casefold()) for _number, row in table.rows()}
    return {name for name, cell in said if cell in ("true", "1", "yes")}


def infer_scoring(
    name: str, spans: Iterable[Span], stated: StatedWeights | None = None
) -> SpanScoring:
    """Unless weights are `stated`, MQM's severities get MQM's, and a number weighs that much.

    Any other weighs 1.
    """
    labels = {(span.category, span.severity) for span in spans}
    categories = sorted({category for category, _severity in labels} - {""})
    given = sorted({severity for _category, severity in labels} - {""})
    if stated:
        severities = {each: _weight_of(each) for each in given} | stated.severities
        used = {*categories, *map(main_category, categories)}
        exceptions = {each: own for each, own in stated.weights.items() if each in used}
        return SpanScoring(name, categories, severities, exceptions)
    if _MQM_SEVERITIES.keys().isdisjoint(map(normalise, given)):
        return SpanScoring(name, categories, {each: _weight_of(each) for each in given})
    # Somebody who repeats the study needs both, also if nobody chose one.
    given += sorted({"minor", "major"} - set(map(normalise, given)))
    severities = {each: _weight_of(each) for each in given}
    weights: dict[str, dict[str, float]] = {}
    for category in categories:
        if (weight := _MQM_CATEGORIES.get(normalise(category))) is not None:
            weights[category] = {each: float(weight) for each in given if severities[each]}
        elif normalise(category) in ("fluencypunctuation", "punctuation"):
            weights[category] = {e: _MINOR_PUNCTUATION for e in given if normalise(e) == "minor"}
    return SpanScoring(name, categories, severities, weights)


def _weight_of(severity: str) -> float:
    number = parse_number(severity)
    unknown = 1 if number is None or number < 0 else number
    return float(_MQM_SEVERITIES.get(normalise(severity), unknown))


def reweighed(severities: Mapping[str, float], given: Mapping[str, float]) -> dict[str, float]:
    """With the weights that a user has given, in any case of letters."""
    known = {severity.casefold() for severity in severities}
    if unknown := [each for each in given if severities and each.casefold() not in known]:
        raise InputError(
            _("No span has the severity %(name)s. They have %(known)s.")
            % {"name": quote(unknown[0]), "known": listing(severities)}
        )
    chosen = {severity.casefold(): weight for severity, weight in given.items()}
    return {each: chosen.get(each.casefold(), weight) for each, weight in severities.items()}
