"""Statements on who judged, and how they were found, screened and paid."""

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
from annotation.bundles.writeup.questionnaire import describes_annotators
from annotation.stats.estimate import Json

_CHANNELS = {"mturk": "Amazon Mechanical Turk", "prolific": "Prolific", "link": "an open link"}


def turnout(account: Account) -> str:
    conduct = account.conduct
    if not account.judged:
        return "No judgment counts." if conduct["tasks"] else "No judgment has been collected."
    if unnamed := conduct.get("unnamed_answers"):
        named = conduct["annotators"] - 1
        return sentence(
            f"The data name no annotator for {counted(unnamed, 'answer')}",
            named and f", and {counted(named, 'annotator')} for the others",
        )
    first, last, unjudged = conduct["first_day"], conduct["last_day"], conduct["unjudged_units"]
    alike, texts = answers_to_each_question(account), counted(conduct["units"], account.text)
    return sentence(
        f"In all, {counted(conduct['annotators'], 'annotator')} took part",
        first and (f" on {first}" if first == last else f" from {first} to {last}"),
        f", and {ranged(conduct['annotators_per_text'])} judged each {account.text}",
        alike
        and alike != conduct["annotators_per_text"]
        and f" ({ranged(alike)} for each question)",
        unjudged and f", apart from {unjudged:,} of the {texts} that nobody judged",
    )


def answers_to_each_question(account: Account) -> list[int] | None:
    """The fewest and most that a judged text got, if those are the same for all questions."""
    judged = account.conduct["units"] - account.conduct["unjudged_units"]
    found = {(question["texts"], *question["answers_per_text"]) for question in account.questions}
    (texts, *span), *others = found
    return span if texts == judged and not others else None


def simulation(account: Account) -> str:
    if not (simulated := account.conduct["simulated_annotators"]):
        return ""
    if not has_people(account):
        return "Each annotator was simulated by a program, and none is a person."
    return f"Of the annotators, {simulated:,} {was(simulated)} simulated by a program."


def insiders(account: Account) -> str:
    if not (count := account.conduct.get("unblinded_annotators")):
        return ""
    return sentence(
        f"Of the annotators, {count:,} {was(count)} not blind: as project staff they could look up",
        account.systems and " the systems' names and",
        " others' answers",
    )


def has_people(account: Account) -> bool:
    return bool(account.conduct["annotators"] > account.conduct["simulated_annotators"])


def _not_recruited(account: Account) -> int:
    return int(account.conduct["invited_annotators"] + account.conduct["annotators_with_accounts"])


def recruiting(account: Account) -> str:
    if not account.ran_here:
        return (
            blank("who the annotators were, and how they were found") if has_people(account) else ""
        )
    invited = account.conduct["invited_annotators"]
    members = account.conduct["annotators_with_accounts"]
    return joined(
        *dict.fromkeys(map(_recruited, account.campaigns)),
        any(campaign["simulated"] for campaign in account.campaigns)
        and "That was a sandbox or a simulation of the marketplace, with no real money.",
        invited and f"We invited {counted(invited, 'annotator')} by personal link.",
        members and f"Of the annotators, {members:,} had an account in the project.",
        (invited or members)
        and blank(
            "how these annotators were found"
            if describes_annotators(account)
            else "who these annotators were, and how they were found"
        ),
    )


def _recruited(campaign: Json) -> str:
    filters = []
    if campaign["countries"]:
        filters.append(f"located in {listed(campaign['countries'], 'or')}")
    if languages := campaign.get("languages"):
        filters.append(f"fluent in {listed(languages)}")
    if campaign["min_approval_rate"]:
        filters.append(f"with an approval rate of at least {campaign['min_approval_rate']}%")
    if approved := campaign.get("min_approved"):
        filters.append(f"with at least {counted(approved, 'approved submission')}")
    if further := campaign.get("filters"):
        filters.append(f"filtered by {listed(further)}")
    through = _CHANNELS.get(campaign["channel"], campaign["channel"])
    return f"{joined('We recruited people', ', '.join(filters), 'through', through)}."


def consent(account: Account) -> str:
    if not (consented := account.conduct["recruiting"]["consented"]):
        return ""
    return f"{some_annotators(account, consented)} gave their consent on screen."


def some_annotators(account: Account, count: int) -> str:
    """As the subject of a sentence."""
    if count == account.conduct["annotators"]:
        return "Each annotator"
    return f"Of the annotators, {count:,}"


def screening(account: Account) -> str:
    if not account.ran_here:
        return blank("any screening of annotators") if has_people(account) else ""
    test = account.conduct["recruiting"]["screening"]
    if test is None:
        return "There was no screening test." if account.judged else ""
    pooled = test["members"] and not (test["applied"] and test["gold_items"])
    outside = account.conduct["annotators"] - test["members"]
    return joined(
        test["applied"] and test["gold_items"] and _test(test),
        pooled and f"Annotators came from a pool ({blank('how its members were chosen')}).",
        test["overruled"] and f"A manager decided on {counted(test['overruled'], 'applicant')}.",
        outside and f"Of the annotators, {outside:,} took part without passing a screening test.",
    )


def _test(test: Json) -> str:
    rules = [f"complete at least {test['min_completed']}"]
    if test["mean_error_below"] is not None:
        rules.append(f"keep their mean error below {test['mean_error_below']:g}")
        rules.append(f"make no error above {test['max_error']:g}")
    if test["min_accuracy"] is not None:
        rules.append(f"get at least {100 * test['min_accuracy']:g}% of the choices right")
    return sentence(
        f"Applicants were first tested on {counted(test['gold_items'], 'gold item')}, and had to ",
        f"{listed(rules)}; {test['passed']:,} of {test['applied']:,} passed",
        test["tested_elsewhere"]
        and f", counting {test['tested_elsewhere']:,} tested in other rounds",
    )


def hidden_gold(account: Account) -> str:
    facts = account.conduct["recruiting"]
    if not (checks := facts["hidden_checks"]):
        return ""
    return (
        f"We hid {counted(facts['hidden_gold_items'], 'gold item')} among the tasks, "
        f"and annotators did {counted(checks, 'such check')} in all."
    )


def pace(account: Account) -> str:
    seconds = account.conduct["median_seconds"]
    return "" if seconds is None else f"The median task took {seconds:.1f} seconds."


def pay(account: Account) -> str:
    rating = [campaign for campaign in account.campaigns if campaign["purpose"] == "rating"]
    unfinished, rejected = (
        sum(campaign.get(key, 0) for campaign in account.conduct["recruiting"]["campaigns"])
        for key in ("paid_unfinished", "rejected")
    )
    return joined(
        _rates(account, rating),
        unfinished and f"Pay also went to {counted(unfinished, 'unfinished submission')}.",
        rejected and f"We rejected {counted(rejected, 'submission')}.",
    )


def _rates(account: Account, rating: list[Json]) -> str:
    currency = account.conduct["recruiting"]["currency"]
    paid = [_paid(campaign, currency) for campaign in rating if campaign["pay_per_task"]]
    if not paid:
        return blank("what annotators were paid") if has_people(account) else ""
    has_others = len(paid) < len(rating) or _not_recruited(account)
    return joined(*dict.fromkeys(paid), has_others and blank("what the other annotators were paid"))


def _paid(campaign: Json, currency: str) -> str:
    hourly = campaign["hourly_pay"]
    top_up = " and promised a top-up" if campaign["top_up_owed"] else " and a top-up"
    return sentence(
        f"We paid {campaign['pay_per_task']} {currency} a task",
        campaign["topped_up"] and top_up,
        hourly and f", which came to {hourly} {currency} an hour at the median pace",
    )
