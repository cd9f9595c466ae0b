"""Statements on marked spans. Each is about one question, or else about all."""

from annotation.bundles.writeup.account import Account, counted, joined, listed, sentence
from annotation.reports.cells import decimal
from annotation.stats.estimate import Json


def _entries(account: Account, question: Json | None) -> dict[str, Json]:
    found = account.report["spans"].items()
    return {name: entry for name, entry in found if question is None or name == question["name"]}


def prefilling(account: Account) -> str:
    return joined(
        *(
            sentence(
                f"For {name}, spans were pre-filled from {listed(record['sources'])} on ",
                counted(record["texts"], "text"),
                record["answers"]
                and "; annotators kept {kept:,}, changed {changed:,}, removed {removed:,} and "
                "added {added:,}, so they did not mark independently".format(**record),
            )
            for name, entry in _entries(account, None).items()
            if (record := entry["prefilled"])
        )
    )


def measures(account: Account, question: Json | None = None) -> str:
    return joined(
        *(
            "{} is the sum of the weights of a text's spans, and {} is their number.".format(
                *entry["criteria"]
            )
            if entry["severities"]
            else "{} is the number of spans in a text, and {} is 1 if there is any.".format(
                *entry["criteria"]
            )
            for entry in _entries(account, question).values()
            if entry["judgments"]
        )
    )


def agreement(account: Account, question: Json | None = None) -> str:
    return joined(
        *(
            f"With each character of {counted(entry['compared_units'], 'text')} as a unit, marked "
            f"or not, α for {name} was {_figure(entry, 'character_alpha')} and pairwise F1 "
            f"{_figure(entry, 'character_f1')}."
            for name, entry in _entries(account, question).items()
            if entry["character_f1"] is not None
        )
    )


def _figure(entry: Json, key: str) -> str:
    if entry[key] is None:
        return "undefined"
    bounds = entry[f"{key}_ci"] and " (95% CI {} to {})".format(*map(decimal, entry[f"{key}_ci"]))
    return decimal(entry[key]) + (bounds or "")
