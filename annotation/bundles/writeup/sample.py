"""Statements on which items and outputs a study has."""

from collections import defaultdict

from annotation.bundles.writeup.account import (
    Account,
    blank,
    counted,
    joined,
    listed,
    ranged,
    sentence,
    was,
)
from annotation.stats.estimate import Json

# With more ways in which systems differ, one sentence gives the range.
_MOST_GROUPS = 3


def scope(account: Account) -> str:
    conduct, systems = account.conduct, account.systems
    pool = f"{conduct['drawn_from']:,}" if conduct["drawn_from"] else "a larger set"
    return joined(
        sentence(
            "The study covers ",
            systems and f"{counted(len(systems), 'system')} ({listed(systems)}) on ",
            counted(conduct["items"], "item"),
            conduct["drawn"] and f", drawn at random from {pool} (seed {account.protocol['seed']})",
        ),
        not account.ran_here and blank("how the items and any outputs were chosen"),
    )


def outputs(account: Account) -> str:
    systems = account.systems
    systems.pop(account.protocol["reference_system"], None)
    groups = defaultdict(list)
    for name, taken in systems.items():
        groups[_which(account, taken), taken["items"]].append(name)
    verb = "We took" if account.ran_here else "The judgments are of"
    if len(groups) > _MOST_GROUPS:
        return f"{verb} {_all_in_one(account, list(systems.values()))}."
    whole = "each system" if not account.protocol["reference_system"] else ""
    clauses = [
        f"{which} of {whole if whole and len(names) == len(systems) > 1 else listed(names)}"
        + (f" for {_items(account, [items] * 2)}" if items else "")
        for (which, items), names in groups.items()
    ]
    return f"{verb} {', and '.join(clauses)}." if clauses else ""


def _which(account: Account, taken: Json) -> str:
    if not taken["items"]:
        return "no output"
    some = ranged(taken["per_item"], "output")
    if not account.ran_here:
        return some
    single = taken["per_item"][1] == 1
    if not taken["chosen"]:
        return "the only output" if single else f"all {some}"
    if account.protocol["pick_outputs"] == "random":
        return f"{ranged(taken['per_item'], 'randomly chosen output')}"
    return (
        "the top-ranked output" if single else f"the {ranged(taken['per_item'])} top-ranked outputs"
    )


def _all_in_one(account: Account, systems: list[Json]) -> str:
    sizes = [size for taken in systems for size in taken["per_item"] if size]
    items = [taken["items"] for taken in systems]
    text = (
        f"{ranged([min(sizes), max(sizes)], 'output')} an item from each system, "
        f"for {_items(account, [min(items), max(items)])}"
    )
    if account.ran_here and any(taken["chosen"] for taken in systems):
        how = "at random" if account.protocol["pick_outputs"] == "random" else "by rank"
        return f"{text}, choosing {how} where there were more"
    return text


def _items(account: Account, span: list[int]) -> str:
    total = account.conduct["items"]
    return "each item" if span[0] == total else f"{ranged(span)} of the {counted(total, 'item')}"


def references(account: Account) -> str:
    if not (name := account.protocol["reference_system"]):
        return ""
    items = account.systems[name]["items"]
    return f"The system {name} stands for the reference text of {_items(account, [items] * 2)}."


def copies(account: Account) -> str:
    left_out, kept = account.conduct["unrated_copies"], account.conduct["kept_copies"]
    return joined(
        left_out and f"We left out {counted(left_out, 'output')} that copied the input.",
        kept and f"The sample includes {counted(kept, 'output')} that copied the input.",
    )


def cut_outputs(account: Account) -> str:
    cut = account.conduct["cut_outputs"]
    return f"Of the outputs, {cut:,} {was(cut)} cut short by a length limit." if cut else ""


def edited_outputs(account: Account) -> str:
    if not (edited := account.conduct.get("edited_outputs")):
        return ""
    return f"We edited {counted(edited, 'output')} {blank('how and why')}."


def shared_texts(account: Account) -> str:
    conduct = account.conduct
    if conduct["texts"] >= conduct["outputs"] - conduct["unrated_copies"]:
        return ""
    texts = counted(conduct["texts"], "text")
    if conduct["documents"] and not conduct["lineups"]:
        return f"Identical versions of a whole document count as one, which leaves {texts}."
    return f"Identical outputs for an item count as one text, which leaves {texts}."


def detokenising(account: Account) -> str:
    if not (changed := account.conduct["changed_outputs"]):
        return ""
    return f"We detokenised all texts alike, which changed {counted(changed, 'output')}."
