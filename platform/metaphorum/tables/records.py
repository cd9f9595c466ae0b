"""What a row of each kind of table holds, once it is read."""

from dataclasses import dataclass, field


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
    input: str | None = None
