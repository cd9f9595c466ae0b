"""Who passes the gold test.

The rule is that of Stowe, Beck and Gurevych (2021), Appendix A: at least 8 of 10 items done,
a mean absolute error below 1, and no error above 1. Every criterion must pass by itself.
Choice questions have no distance between answers, so they need a share of right answers.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction

Answers = Mapping[str, str]
"""Values by question name. A question that was not asked, or has no gold value, is left out."""


class Check(StrEnum):
    COMPLETED = "completed"
    MEAN_ERROR = "mean_error"
    MAX_ERROR = "max_error"
    ACCURACY = "accuracy"
    ANSWERED = "answered"


@dataclass(frozen=True)
class Finding:
    """One figure of a test beside its limit."""

    check: Check
    criterion: str
    value: float
    limit: float
    passed: bool


@dataclass(frozen=True)
class Rule:
    min_completed: int = 8
    mean_error_below: float = 1.0
    max_error: float = 1.0
    min_accuracy: float = 0.8

    def apply(
        self, test: Sequence[tuple[Answers, Answers | None]], numeric: Collection[str]
    ) -> list[Finding]:
        """`test` pairs each item's gold values with the answers given, or None if skipped."""
        done = [(gold, given) for gold, given in test if given is not None]
        enough = len(done) >= self.min_completed
        findings = [Finding(Check.COMPLETED, "", len(done), self.min_completed, enough)]
        for criterion in dict.fromkeys(name for gold, _ in test for name in gold):
            pairs = [
                (gold[criterion], given[criterion])
                for gold, given in done
                if criterion in gold and criterion in given
            ]
            if not pairs:
                # No criterion may be passed by avoiding it.
                findings.append(Finding(Check.ANSWERED, criterion, 0, 1, passed=False))
            elif criterion in numeric:
                findings += self._errors(criterion, pairs)
            else:
                findings.append(self._accuracy(criterion, pairs))
        return findings

    def is_close(self, gold: str, given: str, *, numeric: bool) -> bool:
        """Whether a single answer is acceptable, for practice and hidden gold."""
        return _error(gold, given) <= _exact(self.max_error) if numeric else gold == given

    def _errors(self, criterion: str, pairs: list[tuple[str, str]]) -> list[Finding]:
        errors = [_error(gold, given) for gold, given in pairs]
        mean, largest = sum(errors, Fraction()) / len(errors), max(errors)
        below, at_most = self.mean_error_below, self.max_error
        return [
            Finding(Check.MEAN_ERROR, criterion, float(mean), below, mean < _exact(below)),
            Finding(
                Check.MAX_ERROR, criterion, float(largest), at_most, largest <= _exact(at_most)
            ),
        ]

    def _accuracy(self, criterion: str, pairs: list[tuple[str, str]]) -> Finding:
        share = Fraction(sum(gold == given for gold, given in pairs), len(pairs))
        least = self.min_accuracy
        return Finding(Check.ACCURACY, criterion, float(share), least, share >= _exact(least))


def _error(gold: str, given: str) -> Fraction:
    return abs(Fraction(gold) - Fraction(given))


def _exact(limit: float) -> Fraction:
    """The limit as it was written: in floats, 2.2 - 1.2 is above 1."""
    return Fraction(str(limit))
