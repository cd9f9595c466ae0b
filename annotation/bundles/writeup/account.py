"""What a write-up is made from, and the words that its statements share."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from annotation.bundles.archive import sha256
from annotation.reports.formats import json_bytes
from annotation.reports.sections.selecting import main_criteria
from annotation.stats.estimate import Json


@dataclass(frozen=True)
class Account:
    protocol: Json
    """What was meant to happen. It is cited only for rules that the code enforces."""
    conduct: Json
    report: Json

    @property
    def protocol_hash(self) -> str:
        return sha256(json_bytes(self.protocol))

    @property
    def ran_here(self) -> bool:
        return not self.conduct["imported"]

    @property
    def judged(self) -> bool:
        """Whether any answer counts."""
        return bool(self.conduct["annotators"])

    @property
    def systems(self) -> dict[str, Json]:
        return dict(self.conduct["systems"])

    @property
    def text(self) -> str:
        """What one judged thing is called."""
        return "line-up" if self.conduct["lineups"] else "text" if self.systems else "item"

    @property
    def questions(self) -> list[Json]:
        """Each one's settings, with what is on record of its answers."""
        return [q | self.conduct["questions"][q["name"]] for q in self.protocol["questions"]]

    def criteria(self, question: Json | None = None) -> dict[str, Json]:
        """The report's entries for what a question, or the whole round, measured."""
        questions = [question] if question else self.questions
        names = (name for q in questions if not q["compares"] for name in q["criteria"])
        main = main_criteria(self.report)
        entries = {name: main[name] for name in names if name in main}
        return {name: entry for name, entry in entries.items() if entry["judgments"]}

    def compared(self, table: str, question: Json | None = None) -> dict[str, Json]:
        """The same for `preferences` or `best_worst`."""
        return {
            name: entry
            for name, entry in self.report[table].items()
            if (question is None or name == question["name"])
            and entry.get("votes", entry.get("answers"))
        }

    @property
    def campaigns(self) -> list[Json]:
        campaigns: list[Json] = self.conduct["recruiting"]["campaigns"]
        return [campaign for campaign in campaigns if campaign["people"]]


Statement = Callable[[Account], str]
"""Whole sentences on one subject: none if there is nothing to say, a blank if it is not known."""


def told(account: Account, *statements: Statement) -> str:
    return joined(*(statement(account) for statement in statements))


def blank(what: str = "") -> str:
    return f"[TO FILL IN: {what}]" if what else "[TO FILL IN]"


def joined(*sentences: object) -> str:
    return " ".join(str(sentence) for sentence in sentences if sentence)


def sentence(*parts: object) -> str:
    """Of the parts that are not empty. Each brings its own leading space or comma."""
    return "".join(str(part) for part in parts if part) + "."


def listed(names: Iterable[str], conjunction: str = "and") -> str:
    *others, last = list(names) or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def ranged(span: Sequence[int], noun: str = "") -> str:
    fewest, most = span
    highest = counted(most, noun) if noun else f"{most:,}"
    return highest if fewest == most else f"{fewest:,} to {highest}"


def was(count: int) -> str:
    return "was" if count == 1 else "were"
