"""A report in a notebook: its figures as DataFrames, and itself as a page."""

import io
import json
from collections.abc import Iterable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import pandas as pd

from annotation.reports.document import Document, Figure, Table
from annotation.reports.formats import Language as Language
from annotation.reports.formats import html, json_bytes, write_report, xlsx
from annotation.reports.outline import document_of
from annotation.stats.estimate import Json
from metaphorum.errors import InputError
from metaphorum.wording import in_language

_KINDS = ("criteria", "preferences", "best_worst")


@dataclass(frozen=True)
class Plot:
    """Displays as its picture."""

    svg: str = field(repr=False)
    title: str

    def _repr_svg_(self) -> str:
        return self.svg


class Report:
    """The report's JSON, as tables. It displays as the whole report.

    Columns have the JSON's names, with `_` between levels, as in `panel_p`. An interval has two,
    as in `ci_low` and `ci_high`. An undefined figure is NaN, and a `reason` column says why.
    """

    def __init__(self, figures: Json, notes: Sequence[str] = (), language: Language = "en") -> None:
        if language not in get_args(Language):
            raise InputError(f"The language is one of {', '.join(get_args(Language))}.")
        self._figures: Json = json.loads(json_bytes(figures))
        self._language = language
        self.notes = list(notes)
        """How the tables were read, and what was left out."""

    def to_dict(self) -> Json:
        """The JSON that `metaphorum analyze` writes."""
        return deepcopy(self._figures)

    @property
    def systems(self) -> pd.DataFrame:
        """Each system's `mean` rating, `strength` in votes or best-worst `score`, by criterion."""
        return self._frame(["criterion", "system"], _named(self._criteria(), "systems"))

    @property
    def comparisons(self) -> pd.DataFrame:
        """For each pair of systems `a` and `b`: the `difference`, `p` and `p_holm`."""
        return self._frame(["criterion"], _listed(self._criteria(), "comparisons"), "a", "b")

    @property
    def agreement(self) -> pd.DataFrame:
        """For each criterion: `alpha` and the other coefficients that suit its kind of answers."""
        wanted = ("judgments", "votes", "answers", "annotators", "alpha", "split_half")
        wanted_within = ("units", "alpha", "raw", "raw_without_ties", "fleiss_kappa", "gwet_ac1")
        rows: dict[str, Json] = {}
        for (name,), entry in self._criteria(*_KINDS, "sets", "spans"):
            own = _only(entry, *wanted, "raw") | {
                k: v for k, v in entry.items() if "character" in k
            }
            own |= _only(entry.get("agreement", {}), *wanted_within, "icc")
            rows.setdefault(name, {}).update(own)
        return self._frame(["criterion"], (((name,), own) for name, own in rows.items()))

    @property
    def annotators(self) -> pd.DataFrame:
        """Each annotator's count of answers and agreement with the others, by criterion."""
        entries = self._criteria(*_KINDS, "spans")
        return self._frame(["criterion", "annotator"], _named(entries, "by_annotator"))

    @property
    def breakdowns(self) -> pd.DataFrame:
        """`systems` again, for each group of the fields named with `by`."""
        fields = _named(self._criteria("criteria", "preferences"), "breakdowns")
        groups = (((*key, name), own) for key, entry in fields for name, own in entry.items())
        return self._frame(["criterion", "field", "group", "system"], _named(groups, "systems"))

    @property
    def items(self) -> pd.DataFrame:
        """Each item's best-worst `score`."""
        return self._frame(["criterion", "item"], _named(self._criteria("best_worst"), "items"))

    @property
    def correlations(self) -> pd.DataFrame:
        """How well each automatic metric tracks each criterion."""
        return self._frame(["criterion", "metric"], _named(self._criteria(), "correlations"))

    @property
    def judges(self) -> pd.DataFrame:
        """Each model judge's agreement with people, its alternative annotator test and biases."""
        judges = _named(self._criteria(), "judges")
        rows: Entries = ((key, own | {"systems": {}}) for key, own in judges)
        return self._frame(["criterion", "judge"], rows)

    @property
    def estimates(self) -> pd.DataFrame:
        """Each system's `estimate` from a judge's verdicts, corrected by people's answers."""
        judges = _named(self._criteria(), "judges")
        return self._frame(["criterion", "judge", "system"], _named(judges, "systems"))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table of the displayed report by its key, unrounded and with its own headings."""
        tables = (block for block in self._document.blocks() if isinstance(block, Table))
        with in_language(self._language):
            sheets = {table.key: xlsx.sheet_of(table) for table in tables}
        return {key: pd.DataFrame(rows, columns=header) for key, (header, rows) in sheets.items()}

    def plot(self, key: str | None = None) -> Plot:
        """One of the report's plots, by default the first."""
        from annotation.reports.plotting import svg_of

        plots = {block.key: block for block in self._document.blocks() if isinstance(block, Figure)}
        if (chosen := plots.get(key or next(iter(plots), ""))) is None:
            raise InputError(f"The report has no such plot. It has: {', '.join(plots) or 'none'}.")
        with in_language(self._language):
            return Plot(svg_of(chosen, self._document).decode(), chosen.title)

    def save(self, path: str | PathLike[str], *, only: str = "") -> None:
        """In the format that the name ends with. `only` is a key of a section, table or plot."""
        stream, path = io.BytesIO(), Path(path).expanduser()
        format = path.suffix.removeprefix(".")
        write_report(stream, self._figures, format, only=only, language=self._language)
        path.write_bytes(stream.getvalue())

    def _repr_html_(self) -> str:
        with in_language(self._language):
            return html.fragment(self._document, self.notes)

    def __repr__(self) -> str:
        systems = self.systems
        table = systems if len(systems) else self.agreement
        leading = ("criterion", "system", "mean", "strength", "score", "ci_low", "ci_high")
        shown = table.filter(leading) if len(systems) else table.dropna(axis=1, how="all")
        preface = [paragraph.text for paragraph in self._document.preface()]
        return "\n".join([self._document.title, *preface, repr(shown)])

    @cached_property
    def _document(self) -> Document:
        with in_language(self._language):
            return document_of(self._figures)

    def _criteria(self, *kinds: str) -> "Entries":
        for kind in kinds or _KINDS:
            for name, entry in self._figures.get(kind, {}).items():
                yield (name,), entry

    def _frame(self, keys: list[str], entries: "Entries", *always: str) -> pd.DataFrame:
        rows = [dict(zip(keys, key, strict=True)) | dict(_flat(own)) for key, own in entries]
        frame = pd.DataFrame(rows) if rows else pd.DataFrame(columns=[*keys, *always])
        frame = frame.astype({name: float for name in frame if rows and frame[name].isna().all()})
        # A table travels without its report, so it says this for itself.
        return frame.assign(simulated=True) if self._figures["simulated"] else frame


Entries = Iterable[tuple[tuple[str, ...], Json]]
"""Parts of the JSON, each with the names that lead to it."""


def _named(entries: Entries, part: str) -> Entries:
    for key, entry in entries:
        for name, own in entry.get(part, {}).items():
            yield (*key, name), own


def _listed(entries: Entries, part: str) -> Entries:
    return ((key, own) for key, entry in entries for own in entry.get(part, ()))


def _only(entry: Json, *names: str) -> Json:
    return {name: entry[name] for name in names if name in entry}


def _flat(entry: Json, within: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in entry.items():
        name = within if key == "value" and within else f"{within}_{key}".removeprefix("_")
        if key in ("ci", "ci_items", "rank_range") or key.endswith("_ci"):
            yield from zip((f"{name}_low", f"{name}_high"), value or (None, None), strict=True)
        elif isinstance(value, dict):
            # Counts by answer would give each criterion columns of its own.
            if key not in ("distribution", "wins_by_grade"):
                yield from _flat(value, name)
        elif not isinstance(value, list):
            yield name, value
