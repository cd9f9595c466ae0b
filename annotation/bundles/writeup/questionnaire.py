"""Statements on what annotators said about themselves."""

from annotation.bundles.writeup.account import Account, counted, joined, listed, sentence, was
from annotation.protocol.questionnaire import DECLINED
from annotation.stats.estimate import Json


def conditions(account: Account) -> str:
    facts = account.conduct.get("questionnaire")
    asked = [
        f"{listed(map(_quoted, question['admit']), 'or')} to {_quoted(question['prompt'])}"
        + (" (if asked)" if question["ask_if"] else "")
        for question in account.protocol.get("questionnaire", ())
        if question["admit"]
    ]
    if not (facts and asked):
        return ""
    refused = facts["turned_away"]
    return (
        f"To take part, people had to answer {listed(asked)}; "
        f"{counted(refused, 'applicant')} {was(refused)} turned away."
    )


def answers(account: Account) -> str:
    if not (facts := account.conduct.get("questionnaire")):
        return ""
    prompts = {each["name"]: each["prompt"] for each in account.protocol["questionnaire"]}
    answered = [each for each in facts["answers"] if each["counts"] or each["merged"]]
    return joined(
        *(_answers_to(prompts[each["question"]], each) for each in answered),
        any(each["merged"] for each in answered)
        and "Answers are withheld where they could single out fewer than "
        f"{facts['smallest_group']} people.",
    )


def describes_annotators(account: Account) -> bool:
    """Whether any count can be published."""
    facts = account.conduct.get("questionnaire") or {"answers": []}
    return any(each["counts"] or each["at_least"] for each in facts["answers"])


def _answers_to(prompt: str, found: Json) -> str:
    parts = [f"{count:,} {_said(group)}" for group, count in found["counts"]]
    parts += [f"at least {count:,} {_said(group)}" for group, count in found["at_least"]]
    if found["merged"]:
        parts.append(f"{found['merged']:,} gave an answer that is withheld")
    option = found["option"] and f" (option {_quoted(found['option'])})"
    return sentence(f"Of the annotators asked {_quoted(prompt)}", option, f", {listed(parts)}")


def _said(group: str) -> str:
    return "preferred not to say" if group == DECLINED else f"answered {_quoted(group)}"


def _quoted(text: str) -> str:
    return f"“{text}”"
