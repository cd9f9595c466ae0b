"""The cheapest mixes that reach the wanted power."""

import math
from bisect import bisect_left
from collections.abc import Iterator

from annotation.planning.model import Mix, Model

_RATINGS_TRIED = 5
_FEWEST_ITEMS, _FEWEST_ANNOTATORS = 10, 3
# Whole numbers of items make the cost ragged, so the search goes on some way past a minimum.
_GIVE_UP_AT = 1.2


def cheapest_mixes(model: Model) -> list[Mix]:
    """The cheapest for each of five numbers of ratings per unit, where there is one."""
    fewest = model.options.min_ratings_per_unit
    found = (_cheapest(model, each) for each in range(fewest, fewest + _RATINGS_TRIED))
    return [mix for mix in found if mix]


def _cheapest(model: Model, each: int) -> Mix | None:
    best = None
    for annotators in _head_counts(max(each, _FEWEST_ANNOTATORS), model.options.max_annotators):
        mix = _fewest_items(model, annotators, each)
        if mix is None:
            continue
        if best is None or model.cost(mix) < model.cost(best):
            best = mix
        elif model.cost(mix) > _GIVE_UP_AT * model.cost(best):
            break
    return best


def _fewest_items(model: Model, annotators: int, each: int) -> Mix | None:
    options = model.options
    most, per_item = options.max_items, model.units_per_item * options.tasks_per_unit * each
    if cap := options.max_tasks_per_annotator:
        most = min(most, int(cap * annotators / per_item))
    # Each annotator gets a task.
    least = max(_FEWEST_ITEMS, math.ceil(annotators / per_item))

    def suffices(items: int) -> bool:
        return model.power(Mix(items, annotators, each)) >= options.power

    if least > most or not suffices(most):
        return None
    return Mix(least + bisect_left(range(least, most), True, key=suffices), annotators, each)


def _head_counts(fewest: int, most: int) -> Iterator[int]:
    """Every number up to 20, then steps of a tenth, then the most."""
    count = fewest
    while count < most:
        yield count
        count += max(count // 10, 1)
    if fewest <= most:
        yield most
