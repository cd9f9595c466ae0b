"""Statements on how answers became results. Each is about one question, or else about all."""

from collections import defaultdict

from annotation.bundles.writeup.account import Account, counted, joined, listed, sentence, was
from annotation.reports.cells import decimal
from annotation.stats.estimate import Json
from annotation.stats.sequential import cost_of_additions

_METHODS = {"majority": "majority vote", "dawid-skene": "the Dawid-Skene model", "mace": "MACE"}


def agreement(account: Account, question: Json | None = None) -> str:
    votes = account.compared("preferences", question)
    entries = account.criteria(question) | {name: own["agreement"] for name, own in votes.items()}
    alphas = [_alpha(name, entry["alpha"]) for name, entry in entries.items()]
    return f"Krippendorff's α was {listed(alphas)}." if alphas else ""


def _alpha(name: str, alpha: Json) -> str:
    if alpha["value"] is None:
        reason = alpha["reason"].rstrip(".")
        return f"undefined for {name} ({reason[0].lower()}{reason[1:]})"
    bounds = alpha["ci"] and ", 95% CI {} to {}".format(*(decimal(b) for b in alpha["ci"]))
    return f"{decimal(alpha['value'])} for {name} ({alpha['level']} level{bounds or ''})"


def age(account: Account) -> str:
    """The report of a large open round is kept for two minutes, while the counts are live."""
    interim, now = account.report["interim"], account.conduct["tasks"].get("counted", 0)
    if not interim or not interim["is_open"] or interim["done"] == now:
        return ""
    return (
        "Agreement and tests were computed a little earlier, with "
        f"{counted(interim['done'], 'task')} done."
    )


def agreement_sample(account: Account, question: Json | None = None) -> str:
    sizes = [entry["agreement"]["units"] for entry in account.criteria(question).values()]
    if account.report["agreement_sample"] is None or not any(sizes):
        return ""
    most = "" if len(set(sizes)) == 1 else "up to "
    return (
        f"As stopping early biases agreement, α comes from {most}{counted(max(sizes), 'item')} "
        "drawn at random and never stopped early."
    )


def scores(account: Account, question: Json | None = None) -> str:
    if not account.systems:
        return ""
    names = defaultdict(list)
    for name, entry in (criteria := account.criteria(question)).items():
        names[_score(entry)].append(name)
    lower = [name for name, entry in criteria.items() if entry["lower_is_better"]]
    return joined(
        *(
            f"{_on(account, theirs, question, 'a')} system's {score}."
            for score, theirs in names.items()
        ),
        lower and f"{_on(account, lower, question, 'lower')} is better.",
    )


def _score(entry: Json) -> str:
    if "variation" not in entry:
        return "answers were counted"
    if entry["positive"]:
        return f"score is the mean over its texts of the share that answered “{entry['positive']}”"
    return "score is the mean over its texts of their mean ratings"


def _on(account: Account, names: list[str], question: Json | None, first_word: str) -> str:
    """The start of a sentence that may hold for only some of the criteria."""
    every = account.criteria(question) | account.compared("preferences", question)
    return first_word.title() if len(names) == len(every) else f"For {listed(names)}, {first_word}"


def labels(account: Account, question: Json | None = None) -> str:
    of_spans = {name for entry in account.report["spans"].values() for name in entry["criteria"]}
    criteria = {name: e for name, e in account.criteria(question).items() if name not in of_spans}
    if account.systems or not criteria:
        return ""
    methods = dict.fromkeys(_METHODS[entry["labels"]["method"]] for entry in criteria.values())
    ties = sum(entry["labels"]["ties"] for entry in criteria.values())
    questions = [question] if question else account.questions
    overrides = sum(each["overrides"] for q in questions for each in q["criteria"].values())
    return joined(
        sentence(
            f"Labels come from {listed(methods)}", ties and f", which left {counted(ties, 'tie')}"
        ),
        overrides and f"A manager set {counted(overrides, 'label')}.",
    )


def tests(account: Account, question: Json | None = None) -> str:
    criteria = account.criteria(question)
    tested = [name for name, entry in criteria.items() if _tested(entry["comparisons"])]
    pairs = [pair for entry in criteria.values() for pair in entry["comparisons"]]
    undefined = len(pairs) - len(_tested(pairs))
    if not tested:
        return (
            "The answers did not allow a test of any difference between systems." if pairs else ""
        )
    documents = account.report["documents"]
    count = documents["count"] if documents else 0
    sampled = f"the {count:,} documents" if count > 1 else "items"
    is_corrected = any(len(_tested(criteria[name]["comparisons"])) > 1 for name in tested)
    return joined(
        sentence(
            f"{_on(account, tested, question, 'we')} compared systems with a two-sided t-test ",
            f"whose standard error treats both {sampled} and annotators as random samples",
            is_corrected and ", with Holm's correction over each criterion's pairs",
            ", and give Cohen's d as the effect size",
        ),
        undefined and f"The test was undefined for {undefined:,} of {len(pairs):,} comparisons.",
        count == 1 and "All judged items come from one document.",
        account.report["interim"]
        and "As planned judgments are missing, a difference counts only if it crosses a sequential "
        "boundary (O'Brien-Fleming, with stochastic curtailment), which allows for any number of "
        "looks.",
    )


def additions(account: Account, question: Json | None = None) -> str:
    entries = account.criteria(question) | account.compared("preferences", question)
    if not (count := account.report["additions"]):
        return ""
    if not any(_tested(entry["comparisons"]) for entry in entries.values()):
        return ""
    return (
        "As items were added when results could be seen, we multiplied each p by "
        f"{cost_of_additions(count):,} before judging a difference."
    )


def _tested(pairs: list[Json]) -> list[Json]:
    return [pair for pair in pairs if pair["p"] is not None]


def primary_comparisons(account: Account, question: Json | None = None) -> str:
    if not (planned := [f"{a} against {b}" for a, b in account.report["planned_pairs"]]):
        return ""
    entries = account.criteria(question) | account.compared("preferences", question)
    if question and not any(entry["comparisons"] for entry in entries.values()):
        return ""
    if len(planned) == 1:
        opening = "The primary comparison, fixed before launch and exempt from correction,"
    else:
        opening = "The primary comparisons, fixed before launch and corrected only for one another,"
    return f"{opening} {was(len(planned))} {listed(planned)}."
