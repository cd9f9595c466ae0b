"""Sentences about a study. Each says only what is on record, and leaves a blank for the rest."""

from collections.abc import Iterable
from dataclasses import dataclass

from annotation.bundles.archive import sha256
from annotation.reports.cells import decimal
from annotation.reports.formats import json_bytes
from annotation.stats.estimate import Json

_CHANNELS = {"mturk": "Amazon Mechanical Turk", "prolific": "Prolific", "link": "an open link"}
_METHODS = {"majority": "majority vote", "dawid-skene": "the Dawid-Skene model", "mace": "MACE"}


@dataclass(frozen=True)
class Account:
    protocol: Json
    conduct: Json
    report: Json

    @property
    def protocol_hash(self) -> str:
        return sha256(json_bytes(self.protocol))

    @property
    def ran_here(self) -> bool:
        return not self.conduct["imported"]

    @property
    def systems(self) -> list[str]:
        return [*self.protocol["systems"], *filter(None, [self.protocol["reference_system"]])]

    @property
    def campaigns(self) -> list[Json]:
        campaigns: list[Json] = self.conduct["recruiting"]["campaigns"]
        return [campaign for campaign in campaigns if campaign["people"]]


def blank(what: str = "") -> str:
    return f"[TO FILL IN: {what}]" if what else "[TO FILL IN]"


def joined(*sentences: object) -> str:
    return " ".join(str(sentence) for sentence in sentences if sentence)


def listed(names: Iterable[str], conjunction: str = "and") -> str:
    *others, last = list(names) or [""]
    return f"{', '.join(others)} {conjunction} {last}" if others else last


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def sample(account: Account) -> str:
    conduct, protocol = account.conduct, account.protocol
    items = counted(conduct["items"], "item")
    if not account.ran_here:
        items += f" ({blank('how they were chosen')})"
    elif protocol["sample_items"]:
        items += f", drawn at random (seed {protocol['seed']})"
    if not account.systems:
        return f"The study covers {items}."
    most = protocol["outputs_per_item"]
    picked = f"{counted(most, 'output')} at random" if protocol["pick_outputs"] == "random" else ""
    picked = picked or (f"the best {most} outputs" if most > 1 else "the best output")
    copies = conduct["unrated_copies"]
    return joined(
        f"The study covers {counted(len(account.systems), 'system')} ({listed(account.systems)})",
        f"on {items}.",
        account.ran_here and f"For each item we took {picked} of each system.",
        copies and f"Outputs that copied their input ({copies:,}) were not rated.",
        conduct["units"] < conduct["outputs"] - copies
        and f"Identical outputs were rated once, which left {counted(conduct['units'], 'text')}.",
    )


def annotators(account: Account) -> str:
    conduct = account.conduct
    (fewest, most), unjudged = conduct["answers_per_task"], conduct["unjudged_units"]
    if not conduct["annotators"]:
        return "No judgment has been collected."
    simulated, first, last = (conduct[k] for k in ("simulated_annotators", "first_day", "last_day"))
    return joined(
        f"In all, {counted(conduct['annotators'], 'annotator')} took part"
        + (f" on {first}" if first == last else f" from {first} to {last}") * bool(first)
        + f", and {fewest if fewest == most else f'{fewest} to {most}'} judged each text"
        + f", apart from {unjudged:,} that nobody judged" * bool(unjudged)
        + ".",
        simulated == 1 and "One was simulated by a program and is not a person.",
        simulated > 1 and f"Of them, {simulated:,} were simulated by a program and are not people.",
        account.ran_here and conduct["status"] != "closed" and "The round is not closed yet.",
    )


def recruiting(account: Account) -> str:
    invited = account.ran_here and account.conduct["invited_annotators"]
    if not account.campaigns:
        return joined(
            invited and "Annotators came by personal invitation.",
            blank("who the annotators were, and how they were found"),
        )
    return joined(
        *dict.fromkeys(map(_recruited, account.campaigns)),
        invited and f"Besides, {counted(invited, 'annotator')} came by personal invitation.",
    )


def _recruited(campaign: Json) -> str:
    filters = []
    if campaign["countries"]:
        filters.append(f"located in {listed(campaign['countries'], 'or')}")
    if campaign["min_approval_rate"]:
        filters.append(f"with an approval rate of at least {campaign['min_approval_rate']}%")
    through = _CHANNELS.get(campaign["channel"], campaign["channel"])
    return f"{joined('We recruited people', ', '.join(filters), 'through', through)}."


def screening(account: Account) -> str:
    facts = account.conduct["recruiting"]
    if not account.ran_here:
        return blank("any screening of annotators")
    hidden = facts["hidden_gold_items"]
    return joined(
        facts["consent"] and "Annotators gave their consent on screen.",
        _test(facts["screening"]) if facts["screening"] else "There was no screening test.",
        hidden and f"We hid {counted(hidden, 'gold item')} among the tasks.",
    )


def _test(test: Json) -> str:
    if not test["gold_items"]:
        return f"Annotators came from a pool ({blank('how its members were chosen')})."
    rules = [f"complete at least {test['min_completed']}"]
    if test["mean_error_below"] is not None:
        rules.append(f"keep their mean error below {test['mean_error_below']:g}")
        rules.append(f"make no error above {test['max_error']:g}")
    if test["min_accuracy"] is not None:
        rules.append(f"get at least {100 * test['min_accuracy']:g}% of the choices right")
    return joined(
        f"Applicants first judged {counted(test['gold_items'], 'gold item')}, and had to",
        f"{listed(rules)}; {test['passed']:,} of {test['applied']:,} passed.",
        test["overruled"] and f"A manager overruled {counted(test['overruled'], 'result')}.",
    )


def pay(account: Account) -> str:
    seconds, currency = account.conduct["median_seconds"], account.conduct["recruiting"]["currency"]
    paid = [
        _paid(campaign, currency)
        for campaign in account.campaigns
        if campaign["purpose"] == "rating" and campaign["pay_per_task"]
    ]
    return joined(
        seconds is not None and f"The median task took {seconds:.1f} seconds.",
        *dict.fromkeys(paid or [blank("what annotators were paid")]),
    )


def _paid(campaign: Json, currency: str) -> str:
    paid = f"We paid {campaign['pay_per_task']} {currency} a task"
    if campaign["topped_up"]:
        paid += " and a top-up"
    if hourly := campaign["hourly_pay"]:
        paid += f", which came to {hourly} {currency} an hour at the median pace"
    return f"{paid}."


def presentation(account: Account) -> str:
    if not account.ran_here:
        return blank("what annotators saw")
    protocol = account.protocol
    screens = "each question as a task of its own" if protocol["layout"] == "separate" else ""
    return joined(
        "Annotators saw one text at a time, in random order"
        + ", with no sign of its system" * bool(account.systems)
        + f", and answered {screens}" * bool(screens and len(protocol["questions"]) > 1)
        + ".",
        account.systems and protocol["detokenise"] and "All texts were detokenised alike.",
    )


def scale(question: Json) -> str:
    if "options" in question:
        return f"a choice between {listed(question['options'])}"
    if "min" in question:
        return f"a {question['type']} from {question['min']:g} to {question['max']:g}"
    return "free text"


def agreement(account: Account, name: str) -> str:
    alpha = account.report["criteria"][name]["alpha"]
    if alpha["value"] is None:
        return f"undefined for {name} ({alpha['reason'].rstrip('.').lower()})"
    bounds = alpha["ci"] and ", 95% interval {} to {}".format(*(decimal(b) for b in alpha["ci"]))
    return f"{decimal(alpha['value'])} for {name} ({alpha['level']}{bounds or ''})"


def adaptive(account: Account) -> str:
    if not account.protocol.get("adaptive"):
        return ""
    return joined(
        "We stopped asking about an item once its label was settled. As that biases agreement,",
        f"α comes from {counted(account.report['agreement_sample'] or 0, 'item')}",
        "that were drawn at random to get the full number of annotators.",
    )


def aggregation(account: Account, names: Iterable[str]) -> str:
    """Of the answers to the named questions."""
    if account.systems:
        if any("variation" in account.report["criteria"][name] for name in names):
            return "A system's score is the mean over its texts of their mean ratings."
        return "Each system's answers were counted."
    overrides = account.conduct["overrides"]
    return joined(
        f"Labels come from {_METHODS[account.conduct['label_method']]}.",
        overrides and f"A manager set {counted(overrides, 'label')}.",
    )


def tests(account: Account, names: Iterable[str]) -> str:
    """On the named questions."""
    pairs = [pair for name in names for pair in account.report["criteria"][name]["comparisons"]]
    if all(pair["p"] is None for pair in pairs):
        return ""
    planned = [f"{a} against {b}" for a, b in account.report["planned_pairs"]]
    return joined(
        "We compared systems with a two-sided t-test whose standard error treats both items and",
        "annotators as random samples, with Holm's correction over each criterion's pairs, and",
        "give Cohen's d as the effect size.",
        planned
        and f"The primary comparisons, {'fixed before launch and ' * account.ran_here}corrected "
        f"only for one another, were {listed(planned)}.",
    )


def changes(account: Account) -> str:
    excluded, amended = account.report["exclusions"], account.report["amendments"]
    kinds = listed(dict.fromkeys(amendment["kind"] for amendment in amended))
    return joined(
        excluded
        and f"We excluded {counted(len(excluded), 'further annotator')}; "
        "the report gives the reasons, and the results with and without them.",
        amended
        and f"The protocol had {counted(len(amended), 'amendment')} after launch ({kinds}).",
    )
