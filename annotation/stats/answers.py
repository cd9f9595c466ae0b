"""Which answers were given, how often, and together with which others."""

import numpy as np
import pandas as pd
from scipy import sparse

from annotation.stats.estimate import NO_OVERLAP, Codes, Json
from annotation.stats.ratings import codes, options_of
from annotation.stats.study import Criterion
from metaphorum.wording import gettext_noop

TOO_MANY_ANSWERS = gettext_noop("There are too many different answers for a table.")

_MAX_POINTS = 15
_BINS = 10
_MAX_CONFUSED = 30


def with_bins(criterion: Criterion, rows: pd.DataFrame) -> pd.DataFrame:
    """Add `bin`: the option or scale point, or one of ten ranges where the scale is wide."""
    position = rows["position"].to_numpy()
    if not criterion.is_numeric:
        names, place = options_of(criterion, rows), position.astype(np.intp)
    else:
        names, place = _numeric_bins(criterion, position)
    return rows.assign(bin=pd.Categorical.from_codes(place, names))


def distribution(rows: pd.DataFrame) -> dict[str, int]:
    names = rows["bin"].cat.categories
    counts = np.bincount(codes(rows, "bin"), minlength=len(names))
    return dict(zip(names, counts.tolist(), strict=True))


def confusion(rows: pd.DataFrame) -> Json:
    """For each answer, how often another annotator gave each answer on the same unit."""
    names = list(rows["bin"].cat.categories)
    if len(names) > _MAX_CONFUSED:
        return {"labels": [], "counts": None, "reason": TOO_MANY_ANSWERS}
    unit, answer = codes(rows, "unit"), codes(rows, "bin")
    shape = (unit.max(initial=0) + 1, len(names))
    counts = sparse.csr_array((np.ones(len(unit), dtype=np.int64), (unit, answer)), shape=shape)
    pairs = (counts.T @ counts).toarray() - np.diag(np.bincount(answer, minlength=len(names)))
    if not pairs.any():
        return {"labels": names, "counts": None, "reason": NO_OVERLAP}
    return {"labels": names, "counts": pairs.tolist()}


def _numeric_bins(
    criterion: Criterion, values: np.typing.NDArray[np.float64]
) -> tuple[list[str], Codes]:
    declared = [end for end in (criterion.minimum, criterion.maximum) if end is not None]
    points = np.union1d(values, declared)
    if len(points) and (points % 1 == 0).all() and np.ptp(points) < _MAX_POINTS:
        points = np.arange(points[0], points[-1] + 1)
    if len(points) <= _MAX_POINTS:
        names = [np.format_float_positional(point, trim="-") for point in points]
        return names, np.searchsorted(points, values)
    edges = np.linspace(points[0], points[-1], _BINS + 1)
    digits = next(n for n in range(3, 18) if len({f"{edge:.{n}g}" for edge in edges}) > _BINS)
    ends = [np.format_float_positional(e, digits, fractional=False, trim="-") for e in edges]
    names = [f"[{ends[n]}, {ends[n + 1]}{']' if n == _BINS - 1 else ')'}" for n in range(_BINS)]
    return names, np.searchsorted(edges[1:-1], values, side="right")
