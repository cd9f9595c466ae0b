"""Statements on how texts were chosen by their fields, set in documents, and drawn."""

from babel import Locale

from annotation.bundles.writeup.account import Account, counted, listed, sentence

_DRAWN_AS = {"markdown": "rendered Markdown", "code": "code", "chat": "a conversation"}


def eligibility(account: Account) -> str:
    wanted = [
        f"{name} is {' or '.join(f'“{value}”' for value in values)}"
        for name, values in account.protocol.get("where", {}).items()
    ]
    return f"Only items whose {' and whose '.join(wanted)} were eligible." if wanted else ""


def surroundings(account: Account) -> str:
    if not (count := account.conduct["documents"]):
        return ""
    around = "the same system's output for the segments" if account.systems else "the segments"
    if account.conduct["lineups"]:
        around = "only the inputs of the segments"
    verb = "was" if account.judged else "is"
    taken = counted(count, "document")
    return f"We took {taken} whole, and a segment {verb} shown with {around} around it."


def rendering(account: Account) -> str:
    drawn = [f"{what} as {_DRAWN_AS[how]}" for what, how in account.conduct["formats"].items()]
    return (
        sentence("The page ", "showed " if account.judged else "shows ", listed(drawn))
        if drawn
        else ""
    )


def input_language(account: Account) -> str:
    """A rating round that names one language may have left out its inputs' other one."""
    own = None if account.systems else account.protocol.get("language")
    if not (tag := own or account.protocol.get("input_language")):
        return ""
    return f"The {'inputs' if account.systems else 'items'} are in {_named(tag)}."


def output_language(account: Account) -> str:
    tag = account.protocol.get("language")
    return f"The outputs are in {_named(tag)}." if tag and account.systems else ""


def _named(tag: str) -> str:
    name = Locale("en").languages.get(tag.partition("-")[0].lower())
    return f"{name} ({tag})" if name else tag
