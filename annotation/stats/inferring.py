"""What kind of question a set of answers came from, where nothing else says."""

from collections.abc import Collection

from annotation.stats.study import Criterion
from metaphorum.tables import format_number, parse_number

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
