"""A judge beside people, answer by answer, for any kind of question."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from annotation.stats.alpha import alpha
from annotation.stats.alt_test import margins
from annotation.stats.coefficients import raw_agreement
from annotation.stats.estimate import NO_OVERLAP, ONE_VALUE, Codes, Floats, Json, undefined
from annotation.stats.vocabulary import Level

MAX_DISAGREEMENTS = 10


@dataclass(frozen=True)
class Answers:
    """Parallel arrays, with a place for each answer by a person on a unit that the judge has."""

    unit: Codes
    annotator: np.typing.NDArray[np.object_]
    """Names; empty where nobody is named."""
    cluster: np.typing.NDArray[np.object_]
    """The name of the item or document, which is the same under every criterion."""
    theirs: Floats
    its: Floats
    level: Level

    def agreement(self) -> Json:
        """The judge with one person, and people with each other, on the same units."""
        pair = np.tile(np.arange(len(self.unit)), 2)
        named = self.annotator != ""
        sides = {
            "judge": (pair, np.r_[self.theirs, self.its]),
            "people": (self.unit[named], self.theirs[named]),
        }
        missing = undefined(NO_OVERLAP).as_json()
        entry: Json = {"level": self.level, "units": len(np.unique(self.unit))}
        for side, (unit, value) in sides.items():
            entry[side] = {
                "alpha": alpha(unit, value, self.level).as_json() if len(unit) else missing,
                "raw": raw_agreement(unit, value).as_json() if len(unit) else missing,
            }
        return entry

    def contests(self) -> pd.DataFrame:
        """What `alt_test` takes."""
        margin = margins(self.unit, self.theirs, self.its, nominal=self.level == "nominal")
        return pd.DataFrame(
            {"annotator": self.annotator, "cluster": self.cluster, "margin": margin}
        )

    def furthest(self) -> dict[int, float]:
        """By unit: the distance from people's mean, or the share of them who chose otherwise.

        Of units that are equally far, those with more answers come first.
        """
        gaps = (
            1.0 * (self.its != self.theirs) if self.level == "nominal" else self.its - self.theirs
        )
        units = pd.Series(gaps).groupby(self.unit).agg(["mean", "size"]).abs().round(9)
        worst = units[units["mean"] > 0].nlargest(MAX_DISAGREEMENTS, ["mean", "size"])
        return dict(worst["mean"].items())


def tracking(people: Floats, judge: Floats, group: Codes) -> tuple[Json, float]:
    """Within groups: the correlation, and the variance of people's means that the judge explains.

    The second is for the planner. It holds the judge's weight to 1, as the estimates do, and leaves
    out what a weight that was fitted to these data would explain by chance.
    """
    sizes = np.bincount(group)
    y, x = (each - (np.bincount(group, each) / sizes.clip(1))[group] for each in (people, judge))
    if min(x @ x, y @ y) < 1e-12:
        return undefined(ONE_VALUE).as_json(), 0.0
    weight, groups = np.clip(x @ y / (x @ x), 0, 1), np.count_nonzero(sizes)
    left = (y - weight * x) @ (y - weight * x) / max(len(y) - groups - 1, 1)
    explained = max(float(y @ y / (len(y) - groups) - left), 0.0)
    return {"value": float(x @ y / np.sqrt((x @ x) * (y @ y)))}, explained
