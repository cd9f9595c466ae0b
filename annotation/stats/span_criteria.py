"""The figures that one person's spans give for one text. It imports no numerical library."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from annotation.stats.criteria import Criterion
from metaphorum.tables import format_number
from metaphorum.tables.marks import Span, main_category

MOST_CATEGORY_CRITERIA = 20
WEIGHTS_COLUMN = "span_weights"
"""In a round's exports, so that they give the round's penalties."""


@dataclass(frozen=True)
class SpanScoring:
    """With severities the criteria are `Q:penalty`, `Q:count` and `Q:penalty:CATEGORY`. Without,
    they are `Q:count`, `Q:any` (1 if anything is marked) and `Q:count:CATEGORY`.
    """

    name: str
    categories: Sequence[str] = ()
    severities: Mapping[str, float] = field(default_factory=dict)
    weights: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By category and severity, where a span weighs otherwise than its severity does."""
    by_category: bool = True

    @cached_property
    def scored_categories(self) -> list[str]:
        """The main categories that have a criterion of their own."""
        main = list(dict.fromkeys(map(main_category, self.categories)))
        return main if self.by_category and 1 < len(main) <= MOST_CATEGORY_CRITERIA else []

    @cached_property
    def _names(self) -> list[str]:
        first, second = ("penalty", "count") if self.severities else ("count", "any")
        parts = [first, second, *(f"{first}:{each}" for each in self.scored_categories)]
        return [f"{self.name}:{part}" for part in parts]

    def criteria(self) -> list[Criterion]:
        """Only errors have severities, so with them fewer spans are better too."""
        return [
            Criterion(
                name,
                "slider",
                "interval",
                minimum=0,
                maximum=1 if name == f"{self.name}:any" else None,
                lower_is_better=bool(self.severities),
            )
            for name in self._names
        ]

    @cached_property
    def weights_cell(self) -> str:
        """For `WEIGHTS_COLUMN`."""
        stated = {"severities": self.severities, "weights": self.weights}
        return json.dumps(stated, ensure_ascii=False, sort_keys=True) if self.severities else ""

    def weight(self, span: Span) -> float:
        if not self.severities:
            return 1
        for category in (span.category, span.main_category):
            if span.severity in self.weights.get(category, {}):
                return self.weights[category][span.severity]
        return self.severities.get(span.severity, 0)

    def observations(self, spans: Sequence[Span]) -> list[tuple[str, str]]:
        """Each criterion's name and value."""
        figures = [
            math.fsum(map(self.weight, spans)),
            len(spans) if self.severities else int(bool(spans)),
            *(
                math.fsum(self.weight(span) for span in spans if span.main_category == category)
                for category in self.scored_categories
            ),
        ]
        # Three tenths would otherwise be written 0.30000000000000004.
        written = (format_number(round(float(figure), 9)) for figure in figures)
        return list(zip(self._names, written, strict=True))
