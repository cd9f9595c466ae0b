"""The Human Evaluation Data Sheet 3.0 (Belz and Thomson, 2025), under its question numbers."""

from annotation.bundles.writeup import (
    analysis,
    annotators,
    comparing,
    presentation,
    procedure,
    questionnaire,
    sample,
    spans,
)
from annotation.bundles.writeup.account import Account, blank, counted, joined, listed, told
from annotation.bundles.writeup.power import power
from annotation.reports.document import Section, Table
from annotation.stats.estimate import Json

Rows = list[tuple[str, str, object]]
"""A question's number, its subject, and the answer. An empty answer is left to the authors."""

_NOT_APPLICABLE = "N/A"


def datasheet_sections(account: Account) -> list[Section]:
    parts = [
        ("Paper and resources", _paper(account)),
        ("Systems", _systems(account)),
        ("Sample", _sample(account)),
        ("Evaluators", _evaluators(account)),
        ("Design", _design(account)),
        *(
            (f"Criterion: {q['name']}", _criterion(account, q) + _analysis(account, q))
            for q in account.questions
        ),
        ("Ethics", _ethics()),
    ]
    header = ["Question", "Subject", "Answer"]
    tables = []
    for place, (title, rows) in enumerate(parts, 1):
        cells = [[number, subject, str(answer or blank())] for number, subject, answer in rows]
        tables.append(Table(f"sheet-{place}", title, header, cells, text_columns=3))
    return [Section("sheet", "Answers to HEDS 3.0 (Belz and Thomson, 2025)", tables)]


def _paper(account: Account) -> Rows:
    contacts = [
        (f"1.3.{person}.{detail}", f"{what} of {who}", "")
        for person, who in enumerate(("whoever filled in this sheet", "the contact author"), 1)
        for detail, what in enumerate(("Name", "Affiliation", "E-mail address"), 1)
    ]
    return [
        ("1.1.1", "Link to the paper", ""),
        ("1.1.2", "Which experiment this is", told(account, sample.scope, procedure.questions)),
        ("1.2", "Link to the resources", blank("where the bundle is, and its fingerprint")),
        *contacts,
    ]


def _systems(account: Account) -> Rows:
    unknown = "" if account.systems else "N/A: the round is about items, and has no systems."
    return [
        ("2.1", "Type of input", unknown),
        ("2.2", "Type of output", unknown),
        ("2.3", "Task", unknown),
        ("2.4", "Languages of the inputs", presentation.input_language(account)),
        ("2.5", "Languages of the outputs", unknown or presentation.output_language(account)),
    ]


def _sample(account: Account) -> Rows:
    selection = told(
        account,
        *(sample.scope, presentation.eligibility, sample.outputs, sample.references, sample.copies),
        *(sample.cut_outputs, sample.edited_outputs, sample.shared_texts),
    )
    found = power(account)
    return [
        ("3.1.1", "Outputs evaluated for each system", _evaluated(account)),
        ("3.1.2", "How they were selected", selection),
        ("3.1.3.1", "Power analysis behind the sample's size", ""),
        ("3.1.3.2", "Statistical power", found),
        ("3.1.3.3", "Code for the power analysis", found and "Metaphorum's planner."),
    ]


def _evaluated(account: Account) -> str:
    if not account.systems:
        judged = counted(account.conduct["judged_items"], "item")
        return joined(f"{judged}.", procedure.progress(account))
    judged = "; ".join(f"{name}: {s['judged_outputs']:,}" for name, s in account.systems.items())
    return joined(f"{judged}.", procedure.progress(account))


def _evaluators(account: Account) -> Rows:
    # Nobody has to say whether a program is an expert.
    unknown = _NOT_APPLICABLE if account.judged and not annotators.has_people(account) else ""
    turnout = told(account, annotators.turnout, annotators.simulation)
    characteristics = told(account, questionnaire.conditions, questionnaire.answers)
    return [
        ("3.2.1", "Number of evaluators", turnout),
        ("3.2.2.1", "Experts in the domain or not", unknown),
        ("3.2.2.2", "Payment", annotators.pay(account) or unknown),
        ("3.2.2.3", "Known to the authors or not", unknown),
        ("3.2.2.4", "Authors among them or not", unknown),
        ("3.2.3", "Recruitment", annotators.recruiting(account) or unknown),
        ("3.2.4", "Training and practice", unknown or _training(account)),
        ("3.2.5", "Other known characteristics", unknown or characteristics),
    ]


def _training(account: Account) -> str:
    if not (account.ran_here and account.judged):
        return ""
    conduct, facts = account.conduct, account.conduct["recruiting"]
    versions, readers = conduct["guidelines_versions"], conduct["guidelines_readers"]
    return joined(
        f"Answers were given under {counted(versions, 'version')} of written guidelines."
        if versions
        else "There were no written guidelines.",
        versions and readers and f"{annotators.some_annotators(account, readers)} opened them.",
        facts["practised"]
        and f"{annotators.some_annotators(account, facts['practised'])} practised on "
        f"{counted(facts['practice_items'], 'item')}, with feedback.",
        blank("any training outside the forms"),
    )


def _design(account: Account) -> Rows:
    here, conduct = account.ran_here, account.conduct
    checks = told(
        account,
        *(annotators.screening, annotators.hidden_gold),
        *(procedure.exclusions, procedure.uncounted_work, procedure.amendments),
    )
    shown = told(
        account,
        *(procedure.display, presentation.rendering, presentation.surroundings),
        *(sample.detokenising, comparing.design),
        *(procedure.order, procedure.screens, spans.prefilling),
    )
    has_others = conduct["invited_annotators"] or conduct["annotators_with_accounts"]
    remote = account.campaigns and not has_others
    feedback = joined(
        here and "The form lets annotators flag any text, with a note.",
        blank("whether they were told that they could ask questions"),
    )
    return [
        ("3.3.1", "Preregistration", ""),
        ("3.3.2", "How responses were collected", here and _medium(account)),
        ("3.3.3.1", "Kinds of quality assurance", _kinds_of_checks(account)),
        ("3.3.3.2", "Details of the quality assurance", checks),
        ("3.3.4.1", "Link to the form that evaluators saw", ""),
        ("3.3.4.2", "What evaluators were shown", shown),
        ("3.3.5", "Freedom in when and how fast to work", here and _timing(account)),
        ("3.3.6", "Questions and feedback", feedback),
        ("3.3.7", "Setting of the evaluation", remote and "A place of their own choice."),
        ("3.3.8", "Conditions, if not of their own choice", remote and _NOT_APPLICABLE),
    ]


def _medium(account: Account) -> str:
    if account.judged and not annotators.has_people(account):
        return "A program gave all answers."
    return "In Metaphorum's web forms."


def _kinds_of_checks(account: Account) -> str:
    facts = account.conduct["recruiting"]
    used = {
        "a screening test": facts["screening"] and facts["screening"]["applied"],
        "hidden gold items": facts["hidden_checks"],
        "exclusion of annotators": account.report["exclusions"],
        "discarding of some work": account.conduct["tasks"].get("discarded"),
    }
    kinds = [kind for kind, happened in used.items() if happened]
    return joined(
        kinds and f"On record: {listed(kinds)}.",
        blank("any checks outside Metaphorum, and whether native speakers were required"),
    )


def _timing(account: Account) -> str:
    conduct = account.conduct
    channels = {campaign["channel"] for campaign in account.campaigns}
    on_marketplace = channels - {"link"}
    has_others = conduct["invited_annotators"] or conduct["annotators_with_accounts"]
    return joined(
        on_marketplace and "On a marketplace, each bundle of tasks had a time limit.",
        (has_others or "link" in channels or not on_marketplace)
        and f"{'Other annotators' if on_marketplace else 'Annotators'} are free to stop and come "
        f"back; a task left for {account.protocol['lease_minutes']:g} minutes can go to another.",
        annotators.pace(account),
    )


def _criterion(account: Account, question: Json) -> Rows:
    here, described = account.ran_here, question["instrument"]
    is_rated = bool(question["criteria"] or question["compares"])
    has_scale = is_rated and question["name"] not in account.report["spans"]
    labels = "; ".join(f"{value} = {label}" for value, label in question.get("labels", {}).items())
    values = procedure.instrument(question)
    values = joined(f"{values[0].upper()}{values[1:]}.", labels and f"Labels: {labels}.")
    return [
        ("4.1.1", "Correctness, goodness or a feature", ""),
        ("4.1.2", "Form, content or both", ""),
        ("4.1.3", "Frame of reference", here and _frame(account, question)),
        ("4.2.1", "Objective or subjective", ""),
        ("4.2.2", "Absolute or relative", here and described["mode"]),
        ("4.2.3", "Intrinsic or extrinsic", ""),
        ("4.3.1.1", "Name shown to evaluators", blank("as in the prompt or the guidelines")),
        ("4.3.1.2", "Standard name", blank("its name in a taxonomy such as QCET")),
        ("4.3.2", "Definition shown to evaluators", here and question["help"]),
        ("4.3.3", "Size of the scale", described["size"] if has_scale else _NOT_APPLICABLE),
        ("4.3.4", "Possible values", values if is_rated else _NOT_APPLICABLE),
        (
            "4.3.5",
            "How the scale was presented",
            here and described["control"] if is_rated else _NOT_APPLICABLE,
        ),
        ("4.3.6", "The task, if there is no scale", _NOT_APPLICABLE if is_rated else values),
        ("4.3.7", "The prompt, word for word", here and question["prompt"]),
        ("4.3.8", "Form of response", here and described["elicitation"]),
    ]


def _frame(account: Account, question: Json) -> str:
    screens = account.conduct["screens"]
    is_shown = any(s["input_shown"] and question["name"] in s["questions"] for s in screens)
    hint = f"; the form {'shows' if is_shown else 'does not show'} the input"
    return blank(f"in its own right, or relative to what{hint if account.systems else ''}")


def _analysis(account: Account, question: Json) -> Rows:
    criteria = account.criteria(question)
    levels = dict.fromkeys(entry["alpha"]["level"] for entry in criteria.values())
    if account.compared("preferences", question):
        levels["nominal"] = None
    method = levels and joined(
        f"Krippendorff's α at the {listed(levels)} level.",
        question["name"] in account.report["spans"]
        and "For the spans themselves, nominal α and pairwise F1 by character.",
        analysis.agreement_sample(account, question),
    )
    aggregation = joined(
        spans.measures(account, question),
        analysis.scores(account, question),
        analysis.labels(account, question),
        comparing.strengths(account, question),
        comparing.best_worst(account, question),
    )
    tests = joined(
        analysis.tests(account, question),
        comparing.tests(account, question),
        analysis.additions(account, question),
        analysis.primary_comparisons(account, question),
    )
    value = joined(spans.agreement(account, question), analysis.agreement(account, question))
    # The authors of imported judgments may have measured what the file does not hold.
    repeated = account.ran_here and "Not assessed."
    return [
        ("4.3.9", "Aggregation", aggregation or "None."),
        ("4.3.10", "Effect size and significance", tests or "None."),
        ("4.3.11.1", "Measure of agreement between evaluators", method or "Not assessed."),
        (
            "4.3.11.2",
            "Its value",
            joined(analysis.age(account), value) if value else "Not assessed.",
        ),
        ("4.3.12.1", "Measure of an evaluator's agreement with themselves", repeated),
        ("4.3.12.2", "Its value", repeated),
    ]


def _ethics() -> Rows:
    return [
        ("5.1", "Approval by an ethics committee", ""),
        ("5.2", "Personal data in outputs or responses", ""),
        ("5.3", "Special-category data in outputs or responses", ""),
        ("5.4", "Impact assessments", ""),
    ]
