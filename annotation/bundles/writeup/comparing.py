"""Statements on line-ups, and on how comparative answers became results."""

from annotation.bundles.writeup.account import Account, counted, joined, listed, sentence, was
from annotation.reports.cells import decimal
from annotation.stats.estimate import Json

_WAYS = {"item": "items", "document": "documents", "annotator": "annotators"}


def design(account: Account) -> str:
    if not (lineups := account.conduct["lineups"]):
        return ""
    count, spared = len(account.systems), lineups["spared"]
    pairs = count * (count - 1) // 2
    return joined(
        sentence(
            f"There {was(account.conduct['units'])} {counted(account.conduct['units'], 'line-up')}",
            pairs > 1 and f", in which {lineups['pairs_of_systems']:,} of the {pairs:,} pairs",
            pairs > 1 and " of systems met",
        ),
        account.ran_here
        and "The order of a line-up's texts was drawn at random and rotated between annotators.",
        spared
        and f"An adaptive design left out {counted(spared, 'line-up')} between systems whose "
        "difference was already beyond doubt.",
    )


def strengths(account: Account, question: Json | None = None) -> str:
    return joined(
        *(
            sentence(
                f"For {name} we fitted Bradley-Terry strengths to ",
                counted(entry["votes"], "pairwise vote"),
                ", counting a tie as half a win each way",
                entry["unpaid_ties"]
                and f", with {counted(entry['unpaid_ties'], 'tie')} between identical outputs",
                entry["lower_is_better"] and "; lower is better",
            )
            for name, entry in account.compared("preferences", question).items()
        )
    )


def tests(account: Account, question: Json | None = None) -> str:
    entries, is_interim = account.compared("preferences", question), bool(account.report["interim"])
    return joined(*(_tests(name, entry, is_interim) for name, entry in entries.items()))


def _tests(name: str, entry: Json, is_interim: bool) -> str:
    pairs = entry["comparisons"]
    if not (tested := sum(pair["p"] is not None for pair in pairs)):
        return f"The votes on {name} did not allow a test of any difference."
    ways = listed(_WAYS[way] for way in entry["clustered_by"])
    return sentence(
        f"For {name} we compared strengths by two-sided t-tests with sandwich errors",
        f" clustered by {ways}" if ways else " that take votes as independent",
        tested > 1 and ", with Holm's correction",
        tested < len(pairs) and f", for {tested:,} of the {len(pairs):,} pairs",
        is_interim and ", and with a sequential boundary, as planned votes are missing",
    )


def effects(account: Account, question: Json | None = None) -> str:
    words = {"position": "being shown first", "length": "relative length"}
    said = []
    for name, entry in account.compared("preferences", question).items():
        found = [
            f"{decimal(own['value'])} for {words[key]} "
            f"(95% CI {decimal(own['ci'][0])} to {decimal(own['ci'][1])})"
            for key, own in entry["effects"].items()
            if own.get("ci")
        ]
        if found:
            said.append(f"The effect on {name}, in log odds, was {listed(found)}.")
    return joined(*said)


def best_worst(account: Account, question: Json | None = None) -> str:
    said = []
    for name, entry in account.compared("best_worst", question).items():
        pearson = entry["split_half"]["pearson"]
        said.append(
            sentence(
                f"For {name}, a text's score is the share of its appearances as best less that as ",
                f"worst, from {counted(entry['answers'], 'answer')}",
                pearson is not None and f"; split-half reliability was r = {decimal(pearson)}",
            )
        )
    return joined(*said)
