"""Who passes the gold test.

The rule is that of Stowe, Beck and Gurevych (2021), Appendix A: at least 8 of 10 items done,
a mean absolute error below 1, and no error above 1. Every criterion must pass by itself.
Other questions have no points to count, so they need a share of right answers, in which an
answer that is partly right counts in part.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from fractions import Fraction

from annotation.protocol.questions.base import Question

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
        self, test: Sequence[tuple[Answers, Answers | None]], questions: Iterable[Question]
    ) -> list[Finding]:
        """`test` pairs each item's gold values with the answers given, or None if skipped."""
        done = [(gold, given) for gold, given in test if given is not None]
        enough = len(done) >= self.min_completed
        findings = [Finding(Check.COMPLETED, "", len(done), self.min_completed, enough)]
        by_name = {question.name: question for question in questions}
        for name in dict.fromkeys(name for gold, _ in test for name in gold):
            distances = [
                distance
                for gold, given in done
                if name in gold and name in given
                for distance in by_name[name].distances(gold[name], given[name])
            ]
            if not distances:
                # No criterion may be passed by avoiding it.
                findings.append(Finding(Check.ANSWERED, name, 0, 1, passed=False))
            elif by_name[name].single.distance_in_points:
                findings += self._errors(name, distances)
            else:
                findings.append(self._accuracy(name, distances))
        return findings

    def is_close(self, question: Question, gold: str, given: str) -> bool:
        """Whether a single answer is acceptable, for practice and hidden gold."""
        distance = question.distance(gold, given)
        if question.single.distance_in_points:
            return distance <= _exact(self.max_error)
        return distance < Fraction(1, 2)

    def _errors(self, criterion: str, errors: list[Fraction]) -> list[Finding]:
        mean, largest = sum(errors, Fraction()) / len(errors), max(errors)
        below, at_most = self.mean_error_below, self.max_error
        return [
            Finding(Check.MEAN_ERROR, criterion, float(mean), below, mean < _exact(below)),
            Finding(
                Check.MAX_ERROR, criterion, float(largest), at_most, largest <= _exact(at_most)
            ),
        ]

    def _accuracy(self, criterion: str, distances: list[Fraction]) -> Finding:
        share = 1 - sum(distances, Fraction()) / len(distances)
        least = self.min_accuracy
        return Finding(Check.ACCURACY, criterion, float(share), least, share >= _exact(least))


def _exact(limit: float) -> Fraction:
    """The limit as it was written: in floats, 2.2 - 1.2 is above 1."""
    return Fraction(str(limit))
