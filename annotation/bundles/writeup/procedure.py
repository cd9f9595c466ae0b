"""Statements on what was shown and asked, and on how the round went."""

from collections import Counter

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
from annotation.bundles.writeup.annotators import answers_to_each_question
from annotation.stats.estimate import Json

_AMENDMENTS = {
    "guidelines": "revised the guidelines",
    "items": "added items",
    "system": "added a system",
    "outputs": "added late outputs",
    "correction": "corrected or removed texts",
    "rename": "renamed a system",
    "relabel": "had some texts judged afresh",
    "reopen": "reopened the round",
    "reinstate": "reinstated an excluded annotator",
}
_NOT_COUNTED = {
    "surplus": "that found no free place",
    "discarded": "that were returned, rejected or withdrawn",
    "provisional": "that a marketplace has yet to confirm",
    "relabelled": "that relabelling replaced",
}


def progress(account: Account) -> str:
    if not account.ran_here:
        return ""
    conduct, protocol = account.conduct, account.protocol
    if not account.judged:
        most = "up to " if protocol.get("adaptive") else ""
        annotators = counted(protocol["annotators_per_unit"], "annotator")
        return f"The protocol asks for {most}{annotators} to judge each {account.text}."
    done, places, is_closed = (
        conduct["tasks"]["counted"],
        conduct["places"],
        conduct["status"] == "closed",
    )
    if is_closed and done == places:
        return ""
    reached = conduct["judged_items"]
    return sentence(
        "The round was closed" if is_closed else "The round is not closed yet,",
        f" with {done:,} of {counted(places, 'planned task')} done",
        conduct["unjudged_units"] and account.systems and f", on {counted(reached, 'item')}",
    )


def display(account: Account) -> str:
    if not account.ran_here:
        return blank("what annotators saw, and in which order")
    screens, fields = account.conduct["screens"], account.conduct["fields_shown"]
    with_input = [name for s in screens if s["input_shown"] for name in s["questions"]]
    beside = "beside its input" if with_input else "without its input"
    if with_input and not all(screen["input_shown"] for screen in screens):
        beside += f" for {listed(with_input)} only"
    shown = f"one {account.text}"
    if lineups := account.conduct["lineups"]:
        shown = f"a line-up of {ranged(lineups['sizes'], 'text' if account.systems else 'item')}"
    return sentence(
        "Annotators saw" if account.judged else "Under the protocol, annotators see",
        f" {shown} at a time",
        account.systems
        and f", {beside} and without the name of {'any' if lineups else 'its'} system",
        fields and f", with the item's {listed(fields)}",
    )


def screens(account: Account) -> str:
    groups = [screen["questions"] for screen in account.conduct["screens"]]
    if not account.ran_here or len(groups) == 1:
        return ""
    verb = "was" if account.judged else "is"
    together = [listed(group) for group in groups if len(group) > 1]
    return sentence(
        f"Each question {verb} a task of its own",
        together and f", except that these shared one: {'; '.join(together)}",
    )


def order(account: Account) -> str:
    if not (account.ran_here and account.judged):
        return ""
    conduct = account.conduct
    scattered, out_of_turn = conduct["scattered_items"], conduct["tasks_out_of_turn"]
    has_several = conduct["most_texts_per_item"] > 1
    arrangement = sentence(
        "Items came in one random order, the same for all annotators",
        has_several and f", with an item's {account.text}s shuffled and next to one another",
        has_several and scattered and f" in all but {counted(scattered, 'item')}",
    )
    if conduct["documents"]:
        broken = conduct["documents_out_of_order"]
        arrangement = sentence(
            "Documents came in one random order, the same for all annotators, with ",
            has_several and not conduct["lineups"] and "their versions shuffled and ",
            "their segments in order",
            broken and f" in all but {counted(broken, 'document')}",
        )
    return joined(
        arrangement,
        out_of_turn and f"Of the tasks, {out_of_turn:,} {was(out_of_turn)} done out of that order.",
        _division(account),
    )


def _division(account: Account) -> str:
    """Whoever judged part of a document may not have read the rest."""
    conduct = account.conduct
    if not (partial := conduct["documents_judged_in_part"]):
        return ""
    what = "a version of a document" if account.systems and not conduct["lineups"] else "a document"
    cases = counted(conduct["documents_begun"], "case")
    return f"An annotator who worked on {what} judged only part of it in {partial:,} of {cases}."


def questions(account: Account) -> str:
    asked = [f"{q['name']} ({'; '.join(_details(account, q))})" for q in account.questions]
    opening = "We asked" if account.judged else "The protocol asks"
    return f"{opening if account.ran_here else 'The judgments are'} about {listed(asked)}."


def _details(account: Account, question: Json) -> list[str]:
    details = [instrument(question)]
    if condition := question["ask_if"]:
        answers = listed((f"“{answer}”" for answer in condition["answers"]), "or")
        details.append(f"only if the answer on {condition['question']} was {answers}")
    if account.ran_here and not question["required"]:
        details.append("optional")
    if account.judged and not question["texts"]:
        details.append("never answered")
    elif account.judged and not answers_to_each_question(account):
        answers = ranged(question["answers_per_text"], "answer")
        details.append(f"{answers} each for {counted(question['texts'], account.text)}")
    return details


def instrument(question: Json) -> str:
    described = question["instrument"]
    return joined(described["summary"], described["unknown"] and blank(described["unknown"]))


def early_stopping(account: Account) -> str:
    if not (settled := account.conduct["settled_early"]):
        return ""
    adaptive, why = account.protocol["adaptive"], "more votes could not have changed the majority"
    if adaptive["rule"] == "weighted":
        why = f"the label's estimated probability had reached {adaptive['confidence']:g}"
    return (
        f"For {counted(settled, 'item')} we stopped short of "
        f"{account.protocol['annotators_per_unit']} annotators, as {why}."
    )


def exclusions(account: Account) -> str:
    """Reasons are in a manager's own words, which may name people, so none is repeated here."""
    if not (excluded := len(account.report["exclusions"])):
        return ""
    tasks = account.conduct["tasks"].get("excluded", 0)
    return sentence(
        f"We excluded {counted(excluded, 'further annotator' if account.judged else 'annotator')}",
        f", with {counted(tasks, 'completed task')} {blank('why')}",
        tasks
        and (account.criteria() or account.compared("preferences"))
        and "; the report also gives the results with those answers",
    )


def uncounted_work(account: Account) -> str:
    tasks = account.conduct["tasks"]
    reasons = dict(_NOT_COUNTED)
    amended = {amendment["kind"] for amendment in account.report["amendments"]}
    if amended & {"correction", "outputs"}:
        cause = "relabelling or a change of texts" if "relabel" in amended else "a change of texts"
        reasons["relabelled"] = f"that {cause} replaced"
    kinds = [
        f"{counted(tasks[state], 'completed task')} {why.replace('were', was(tasks[state]))}"
        for state, why in reasons.items()
        if state in tasks
    ]
    return f"The results leave out {listed(kinds)}." if kinds else ""


def amendments(account: Account) -> str:
    kinds = Counter(amendment["kind"] for amendment in account.report["amendments"])
    done = [
        _AMENDMENTS.get(kind, f"changed the {kind}")
        + {1: "", 2: " twice"}.get(times, f" {times} times")
        for kind, times in kinds.items()
    ]
    since = "launch" if account.ran_here else "the import"
    return f"After {since} we {listed(done)} {blank('why')}." if done else ""


def software(account: Account) -> str:
    done = "set up" if not account.judged else "ran and analysed"
    version = account.report["version"]
    return f"We {done if account.ran_here else 'analysed'} the study with Metaphorum {version}."
