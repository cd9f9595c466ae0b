"""A figure that may be undefined, and the reasons why it may be."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import numpy.typing as npt

from metaphorum.wording import gettext_noop

Floats = npt.NDArray[np.float64]
Codes = npt.NDArray[np.intp]
Json = dict[str, Any]

CONFIDENCE = 0.95
SIGNIFICANCE = 0.05


NO_JUDGMENTS = gettext_noop("There are no judgments yet.")
ONE_ANNOTATOR = gettext_noop("There is only one annotator.")
NO_OVERLAP = gettext_noop("No unit was judged by two annotators.")
ONE_VALUE = gettext_noop("Every judgment that can be compared has the same value.")
ONE_UNIT = gettext_noop("Fewer than two units were judged by two annotators.")
NOT_NUMBERS = gettext_noop("The answers are categories, not numbers.")


class UndefinedError(Exception):
    """A statistic cannot be computed from these data; the message says why."""


@dataclass(frozen=True)
class Estimate:
    """A value and perhaps its 95% interval. `reason` explains whichever of them is missing."""

    value: float | None
    ci: tuple[float, float] | None = None
    reason: str | None = None

    def as_json(self) -> Json:
        shown: Json = {"value": self.value}
        if self.ci:
            shown["ci"] = list(self.ci)
        if self.reason:
            shown["reason"] = self.reason
        return shown


def undefined(reason: str) -> Estimate:
    return Estimate(None, reason=reason)
