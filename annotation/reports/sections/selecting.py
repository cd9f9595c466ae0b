"""Picking parts of a report that several sections show."""

from annotation.stats.estimate import Json


def measured(report: Json) -> dict[str, Json]:
    """The criteria that have statistics, which is all but free text."""
    return {name: entry for name, entry in report["criteria"].items() if entry["type"] != "text"}


def rated(report: Json) -> dict[str, Json]:
    """The criteria on which systems have means."""
    return {
        name: entry
        for name, entry in report["criteria"].items()
        if any(system["mean"] is not None for system in entry["systems"].values())
    }


def system_names(criteria: dict[str, Json]) -> list[str]:
    return sorted({system for entry in criteria.values() for system in entry["systems"]})
