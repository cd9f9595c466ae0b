"""Everything that a report is computed from, with no tie to a database."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from io import BytesIO
from typing import Any

import pandas as pd

from annotation.stats.criteria import Criterion as Criterion
from annotation.stats.sequential import Progress
from annotation.stats.span_criteria import SpanScoring
from annotation.stats.vocabulary import Method

OUTPUT_KEY = ["item", "system", "rank"]
JUDGMENT_COLUMNS = [*OUTPUT_KEY, "unit", "criterion", "annotator", "value"]

_ABOUT_AN_ANSWER = dict.fromkeys(("item", "criterion", "annotator"), object)
ANSWER_TABLES: dict[str, Mapping[str, type]] = {
    "preferences": {
        **_ABOUT_AN_ANSWER,
        **dict.fromkeys(("system_a", "system_b", "winner", "lineup"), object),
        **dict.fromkeys(("position_a", "position_b", "length_a", "length_b", "grade"), float),
        "unpaid": bool,
    },
    "best_worst": {
        **_ABOUT_AN_ANSWER,
        **dict.fromkeys(("lineup", "member", "unit", "system"), object),
        "row": int,
        "choice": int,
    },
    "spans": {
        **_ABOUT_AN_ANSWER,
        "unit": object,
        "system": object,
        "rank": int,
        "start": float,
        "end": float,
        **dict.fromkeys(("category", "severity", "note"), object),
    },
}
"""The fields of `Study` that hold answers other than judgments, with their columns' types.

Files are read into them by `metaphorum.tables.answer_tables`, and bundles carry those with rows.
"""

VERDICT_TABLES: dict[str, Mapping[str, type]] = {
    "verdicts": {
        **dict.fromkeys(("item", "system", "unit", "criterion", "judge", "value"), object),
        **dict.fromkeys(("rank", "sample"), int),
        **dict.fromkeys(("position", "length"), float),
    },
    "verdict_votes": {
        "judge" if name == "annotator" else name: kind
        for name, kind in ANSWER_TABLES["preferences"].items()
    },
}
"""The same for models' answers, which only `stats.judges` reads."""


@dataclass(frozen=True)
class JudgeRecord:
    """How a model judge was run, as far as that is known."""

    recipe: Mapping[str, Any] = field(default_factory=dict)
    imported: bool = True
    guidelines_version: int | None = None
    faults: Mapping[str, int] = field(default_factory=dict)
    """The answers that could not be used, by cause."""


@dataclass(frozen=True)
class Exclusion:
    """An annotator, by pseudonym, whose judgments do not count."""

    annotator: str
    reason: str
    at: str = ""


@dataclass(frozen=True)
class Amendment:
    """A change made to the protocol after launch."""

    kind: str
    reason: str
    at: str = ""
    detail: str = ""


@dataclass(frozen=True)
class Metric:
    """How an automatic score was made, and which direction is good (None: neither)."""

    signature: str = ""
    higher_is_better: bool | None = None
    stale: tuple[str, ...] = ()
    """The systems that gained outputs after they were scored, and so get no figure as a whole."""


@dataclass(frozen=True)
class Interim:
    """How far a round is that lacks some of its planned judgments, or had items added."""

    is_open: bool
    done: int
    planned: int
    """Tasks, each counted once for every annotator that it needs."""
    shares: Mapping[str, Mapping[str, float]]
    """By criterion and then system: the share of the planned judgments that are in."""
    seconds_per_task: float | None = None
    additions: int = 0
    """How often items were added when there were new results to look at."""


@dataclass(frozen=True)
class Run:
    """The results of an earlier run of the same study, from the bundle with that fingerprint."""

    name: str
    fingerprint: str
    simulated: bool
    criteria: Mapping[str, Any]
    leaderboards: Mapping[str, Any] = field(default_factory=dict)
    item_scores: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """Both by criterion, from preferences and from best-worst answers."""


def _no_rows(*columns: str) -> pd.DataFrame:
    return pd.DataFrame(columns=list(columns))


def answer_table(name: str, rows: pd.DataFrame | None = None) -> pd.DataFrame:
    """One of `ANSWER_TABLES` or `VERDICT_TABLES`, from rows with its columns, and perhaps more."""
    columns = (ANSWER_TABLES | VERDICT_TABLES)[name]
    return (_no_rows(*columns) if rows is None else rows[list(columns)]).astype(columns)


def _as_read(judgments: pd.DataFrame) -> pd.DataFrame:
    """The reader gives each output a unit, makes text of numbers and refuses repeated answers."""
    from metaphorum import tables
    from metaphorum.tables.formats.frames import write_frame

    if judgments.empty:
        return _no_rows(*JUDGMENT_COLUMNS)
    write_frame(stream := BytesIO(), judgments)
    records = tables.read_judgments(tables.open_table(stream, name="DataFrame"))
    rows = pd.DataFrame(list(records), columns=tables.JUDGMENT_COLUMNS, dtype=object)
    return rows.astype({"rank": int})


@dataclass(frozen=True, eq=False)
class Study:
    """Judgments and their context. The order of rows never changes a figure."""

    judgments: pd.DataFrame
    """`JUDGMENT_COLUMNS`, all text but `rank`; optionally `submitted_at` and `guidelines_version`.

    One row per current answer and system, so a shared unit has a row for each of its systems.
    `system` is empty in a labelling round. Excluded annotators' rows are included; answers to
    questions that were not asked are not. A table without `unit` or `rank` is read as a file is.
    """
    criteria: tuple[Criterion, ...]
    name: str = ""
    outputs: pd.DataFrame = field(default_factory=lambda: _no_rows(*OUTPUT_KEY, "copy"))
    """Every sampled output, rated or not: `OUTPUT_KEY` and `copy` (it repeats its input)."""
    copy_rule: str = ""
    texts: Mapping[str, str] = field(default_factory=dict)
    """The text that each unit showed, where known."""
    item_fields: pd.DataFrame = field(default_factory=pd.DataFrame)
    """Indexed by item, with a column of text for each field that results can be broken down by."""
    scores: pd.DataFrame = field(default_factory=lambda: _no_rows(*OUTPUT_KEY))
    """`OUTPUT_KEY` and a column for each metric, NaN where an output has no score."""
    system_scores: Mapping[str, Mapping[str, float]] = field(default_factory=dict)
    """By metric and then system: scores of a whole system, such as Dist-n."""
    metrics: Mapping[str, Metric] = field(default_factory=dict)
    planned_pairs: tuple[tuple[str, str], ...] = ()
    exclusions: tuple[Exclusion, ...] = ()
    amendments: tuple[Amendment, ...] = ()
    simulated: bool = False
    agreement_units: frozenset[str] | None = None
    """The units that agreement is computed from (None: all), as early stopping biases it."""
    label_method: Method = "majority"
    """How votes become labels, unless a report's options say otherwise."""
    original: Run | None = None
    document: str | None = None
    """The column of `item_fields` that names documents, "none", or None if nobody has said."""
    interim: Interim | None = None
    preferences: pd.DataFrame = field(default_factory=lambda: answer_table("preferences"))
    """A row for each vote; `winner` is `a`, `b` or `tie`. Unknown names are empty, numbers NaN."""
    best_worst: pd.DataFrame = field(default_factory=lambda: answer_table("best_worst"))
    """A row for each `member` that an answer chose from, and for each system that wrote it.

    Those of one answer have the same `row`. `choice` is 1 for the best, -1 for the worst, or 0.
    """
    spans: pd.DataFrame = field(default_factory=lambda: answer_table("spans"))
    """A row for each span and system; `criterion` is the question. An omission has no offsets, and
    an answer of "nothing to mark" no category either. Their penalties are among `judgments`.
    """
    span_scorings: tuple[SpanScoring, ...] = ()
    """One for each spans question."""
    prefills: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """By spans question: where pre-filled spans came from, and what became of them."""
    lower_is_better: tuple[str, ...] = ()
    """The criteria of `preferences` in which the chosen text is the worse one."""
    verdicts: pd.DataFrame = field(default_factory=lambda: answer_table("verdicts"))
    """As `judgments`, with a row for each sample and place in a line-up, also on unrated items.

    On best and worst, `unit` is the line-up, `item` the member, and `value` its `choice`.
    """
    verdict_votes: pd.DataFrame = field(default_factory=lambda: answer_table("verdict_votes"))
    judges: Mapping[str, JudgeRecord] = field(default_factory=dict)
    unrated_fields: pd.DataFrame = field(default_factory=pd.DataFrame)
    """As `item_fields`, for the items that only judges saw."""
    random_sample: bool = False
    """Whether people's items are known to be a random sample of the judges'."""
    annotator_fields: Mapping[str, Mapping[str, str]] = field(default_factory=dict)
    """By field and then annotator: further groups for breakdowns, from a questionnaire."""

    @property
    def verdict_tables(self) -> dict[str, pd.DataFrame]:
        """Those of `VERDICT_TABLES` that have rows."""
        return {name: rows for name in VERDICT_TABLES if len(rows := getattr(self, name))}

    @property
    def judge_names(self) -> list[str]:
        found = (rows["judge"].unique() for rows in self.verdict_tables.values())
        return sorted(set(self.judges).union(*found))

    def __post_init__(self) -> None:
        if not {"unit", "rank"} <= set(self.judgments.columns):
            object.__setattr__(self, "judgments", _as_read(self.judgments))

    @property
    def answer_tables(self) -> dict[str, pd.DataFrame]:
        """`judgments`, and those of `ANSWER_TABLES` that have rows."""
        others = {name: rows for name in ANSWER_TABLES if len(rows := getattr(self, name))}
        return {"judgments": self.judgments} | others

    def named(self, *columns: str) -> set[str]:
        """The names in these columns of any table of answers."""
        found = (rows[c] for rows in self.answer_tables.values() for c in columns if c in rows)
        return set().union(*(column.unique() for column in found)) - {""}

    @property
    def span_criteria(self) -> dict[str, str]:
        """The question of each criterion that is worked out from spans."""
        return {each.name: own.name for own in self.span_scorings for each in own.criteria()}

    @property
    def systems(self) -> set[str]:
        return self.named("system", "system_a", "system_b")

    @property
    def documents(self) -> pd.Series | None:
        """By item, where documents are named."""
        return self.item_fields.get(self.document)

    def progress(self, criterion: str) -> Progress | None:
        """None where the ordinary tests hold."""
        if self.interim is None:
            return None
        return Progress(self.interim.shares.get(criterion, {}), self.interim.additions)

    def counted(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Without the excluded annotators' rows."""
        excluded = [exclusion.annotator for exclusion in self.exclusions]
        return rows[~rows["annotator"].isin(excluded)] if excluded else rows

    def groups(self, rows: pd.DataFrame, name: str) -> Iterator[tuple[str, pd.DataFrame]]:
        """The rows for each value of a field. A row of nobody's is in no group of annotators."""
        if name in self.annotator_fields:
            values = rows["annotator"].astype(object).map(self.annotator_fields[name]).to_numpy()
        else:
            values = self.item_fields[name].reindex(rows["item"]).fillna("").to_numpy()
        return ((str(value), own) for value, own in rows.groupby(values))
