"""Picking parts of a report that several sections show."""

from annotation.stats.estimate import Json
from annotation.stats.study import ANSWER_TABLES


def has_answers(report: Json) -> bool:
    judged = any(entry["judgments"] for entry in report["criteria"].values())
    return judged or any(report[table] for table in ANSWER_TABLES)


def main_criteria(report: Json) -> dict[str, Json]:
    """Without those for each category of spans, which have one table between them."""
    parts = {name for own in report["spans"].values() for name in own["category_criteria"].values()}
    return {name: entry for name, entry in report["criteria"].items() if name not in parts}


def measured(report: Json) -> dict[str, Json]:
    """The criteria that have statistics, which is all but free text."""
    return {name: e for name, e in main_criteria(report).items() if e["type"] != "text"}


def rated(report: Json) -> dict[str, Json]:
    """The criteria on which systems have means."""
    return {
        name: entry
        for name, entry in main_criteria(report).items()
        if any(system["mean"] is not None for system in entry["systems"].values())
    }


def ranked(entry: Json) -> list[str]:
    """A criterion's systems, the best first: by the places left open, and then by mean."""
    sign = 1 if entry["lower_is_better"] else -1
    found = {name: s for name, s in entry["systems"].items() if s["mean"] is not None}
    by_mean = sorted(found, key=lambda name: sign * found[name]["mean"])
    if all(system["rank_range"] for system in found.values()):
        by_mean.sort(key=lambda name: sum(found[name]["rank_range"]))
    return by_mean + [name for name in entry["systems"] if name not in found]


def is_best(entry: Json, system: str) -> bool:
    """Whether the tests show it to be better than every other."""
    leads = entry["systems"].get(system, {}).get("rank_range") == [1, 1]
    return bool(leads and entry["has_direction"])


def system_names(criteria: dict[str, Json]) -> list[str]:
    """In the order of the first criterion on which each was rated."""
    return list(dict.fromkeys(name for entry in criteria.values() for name in ranked(entry)))


def documents_count(report: Json) -> bool:
    """Whether documents, and not items, are what errors are computed over."""
    return bool(report["documents"] and report["documents"]["count"] > 1)
