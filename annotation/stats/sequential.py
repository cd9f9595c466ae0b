"""What may be claimed from a part of the planned judgments, however often somebody looks.

With a share t of the judgments in, z * sqrt(t) moves like Brownian motion if the systems are equal.
A difference is shown once that passes the lower of two boundaries:

- O'Brien and Fleming's (1979), which is level: 2.39 for a test at 5%.
- Stochastic curtailment (Lan, Simon and Halperin 1982): the finished round would find the
  difference nine times in ten, even if the rest showed none. This is the lower one in the last
  tenth, and meets the ordinary test at t = 1, so a few missing answers cost little.

A finished round keeps its ordinary test and so all its power. The price is that looking adds
about an eighth to the test's level, at most. Nothing depends on how many looks there were.

Items may also be added because a result fell short. The first plan has spent the whole level by
then, so after k additions the level is divided by (k + 1)², whose inverses have a small sum.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import fmean

from pydantic import BaseModel, Field
from scipy.special import ndtr, ndtri

from annotation.stats.estimate import SIGNIFICANCE

_LEVEL_BOUNDARY = 3.0
_CURTAILMENT = float(ndtri(0.9))


@dataclass(frozen=True)
class Progress:
    """How far the judgments on one criterion are."""

    shares: Mapping[str, float]
    """By system: the share of the planned judgments that are in."""
    additions: int = 0

    def pooled(self, p: float | None) -> dict[str, float | None]:
        """The `interim` entry of a test that takes all systems' judgments together."""
        share = fmean(self.shares.values()) if self.shares else 0.0
        return {"share": share, "p": None if p is None else interim_p(p, share, self.additions)}


class ExportedProgress(BaseModel, frozen=True):
    """The cell of an export's column `interim`, so that the file claims no more than its round."""

    is_open: bool
    done: int = Field(ge=0)
    planned: int = Field(ge=1)
    share: float = Field(ge=0, le=1)
    """That of the system which is furthest behind, on any criterion."""
    additions: int = Field(ge=0, le=10_000)


def cost_of_additions(additions: int) -> int:
    return (additions + 1) ** 2


def interim_p(p: float, share: float, additions: int = 0) -> float:
    """The smallest level at which a test with this two-sided p has crossed the boundary."""
    if share >= 1:
        return min(p * cost_of_additions(additions), 1.0)
    moved = -ndtri(p / 2) * share**0.5
    level = _LEVEL_BOUNDARY * 2 * ndtr(-moved)
    curtailed = 2 * ndtr(_CURTAILMENT * (1 - share) ** 0.5 - moved)
    return float(min(min(level, curtailed) * cost_of_additions(additions), 1))


def boundary(share: float, level: float = SIGNIFICANCE) -> float:
    """The ordinary p below which `interim_p` is below `level`."""
    needed = min(
        -ndtri(level / _LEVEL_BOUNDARY / 2), -ndtri(level / 2) + _CURTAILMENT * (1 - share) ** 0.5
    )
    return float(2 * ndtr(-needed / share**0.5)) if share else 0.0
