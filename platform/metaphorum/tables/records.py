"""What a row of each kind of table holds, once it is read."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple


@dataclass(frozen=True, slots=True)
class ItemRecord:
    key: str
    text: str
    reference: str = ""
    label: str = ""
    fields: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True, slots=True)
class OutputRecord:
    item: str
    system: str
    text: str
    rank: int = 1
    # These three describe the item, for when it has to be created.
    input: str | None = None
    reference: str = ""
    fields: dict[str, str] = field(default_factory=dict)
    # A length limit stopped the text before its system had finished it.
    cut: bool = False
    # The model declined to answer.
    refused: bool = False


class ScoreRecord(NamedTuple):
    item: str
    system: str
    rank: int
    metric: str
    value: float


class JudgmentRecord(NamedTuple):
    """One answer. Systems that share a unit have a record each, with the same `unit`."""

    item: str
    system: str
    rank: int
    criterion: str
    annotator: str
    value: str
    unit: str
    status: str = "counted"
    guidelines_version: int | None = None
    submitted_at: datetime | None = None
    seconds: float | None = None
    simulated: bool = False
    input: str = ""
    output: str = ""
    applicable: bool = True
    document: str = ""
    # The settings by which an adaptive round stopped asking, as JSON.
    adaptive_labelling: str = ""


JUDGMENT_COLUMNS = JudgmentRecord._fields
JUDGMENT_STATUSES = (
    "counted",
    "surplus",
    "excluded",
    "provisional",
    "superseded",
    "relabelled",
    "discarded",
)
