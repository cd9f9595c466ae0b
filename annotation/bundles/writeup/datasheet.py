"""The Human Evaluation Datasheet of Shimorina and Belz (2022), under its question numbers."""

from annotation.bundles.writeup import statements as said
from annotation.bundles.writeup.power import power
from annotation.bundles.writeup.statements import Account, blank, joined
from annotation.reports.document import Section, Table
from annotation.stats.estimate import Json

Rows = list[tuple[str, str, object]]
"""A question's number, its subject, and the answer. An empty answer is left to the authors."""

_NOT_APPLICABLE = "N/A"
_CONTROLS = {"choice": "Multiple-choice options", "scale": "Multiple-choice options"}
_ELICITATION = {
    "choice": "Output classification or labelling",
    "text": "Qualitative feedback or post-editing, in a text box",
}


def datasheet_sections(account: Account) -> list[Section]:
    parts = [
        ("Paper and resources", _paper(account)),
        ("Systems", _systems(account)),
        ("Sample, evaluators and design", _design(account)),
        *(
            (f"Criterion: {q['name']}", _criterion(account, q))
            for q in account.protocol["questions"]
        ),
        ("Ethics", _ethics()),
    ]
    header = ["Question", "Subject", "Answer"]
    sections = []
    for place, (title, rows) in enumerate(parts, 1):
        cells = [[number, subject, str(answer or blank())] for number, subject, answer in rows]
        table = Table(f"sheet-{place}", title, header, cells, text_columns=3)
        sections.append(Section(f"part-{place}", title, [table]))
    return sections


def _paper(account: Account) -> Rows:
    where = joined(blank("where the bundle is"), f"Its protocol's SHA-256: {account.protocol_hash}")
    return [
        ("1.1", "Link to the paper", ""),
        ("1.2", "Link to the resources", where),
        ("1.3", "Who filled in this sheet, and whom to contact", ""),
    ]


def _systems(account: Account) -> Rows:
    unknown = "" if account.systems else "N/A: items were labelled, and no system was evaluated"
    return [
        ("2.1", "Type of input", unknown),
        ("2.2", "Type of output", unknown),
        ("2.3", "Task", unknown),
        ("2.4", "Languages of the inputs", ""),
        ("2.5", "Languages of the outputs", unknown),
    ]


def _design(account: Account) -> Rows:
    here, conduct = account.ran_here, account.conduct
    kind = blank("experts or not; known to the authors or not; authors among them or not")
    members = conduct["annotators_with_accounts"]
    quality = joined(said.screening(account), said.changes(account))
    return [
        ("3.1.1", "Outputs evaluated for each system", _evaluated(account)),
        ("3.1.2", "How they were selected", said.sample(account)),
        ("3.1.3", "Statistical power", power(account)),
        ("3.2.1", "Number of evaluators", said.annotators(account)),
        (
            "3.2.2",
            "Kind of evaluators",
            joined(members and f"Members of the project: {members}.", said.pay(account), kind),
        ),
        ("3.2.3", "Recruitment", said.recruiting(account)),
        ("3.2.4", "Training and practice", here and _training(account)),
        ("3.2.5", "Other known characteristics", ""),
        ("3.3.1", "Preregistration", ""),
        ("3.3.2", "How responses were collected", here and "In Metaphorum's web forms."),
        ("3.3.3", "Quality assurance", quality),
        ("3.3.4", "What evaluators saw", said.presentation(account)),
        ("3.3.5", "Freedom in when and how fast to work", here and _timing(account)),
        (
            "3.3.6",
            "Questions and feedback",
            joined(
                here and "Evaluators could flag any text, with a note.",
                blank("whether they were told that they could ask questions"),
            ),
        ),
        ("3.3.7", "Setting of the evaluation", account.campaigns and "A place of their own choice"),
        ("3.3.8", "Conditions, if not of their own choice", account.campaigns and _NOT_APPLICABLE),
    ]


def _evaluated(account: Account) -> str:
    criteria = account.report["criteria"].values()
    if not account.systems:
        return said.counted(max(entry["units"] for entry in criteria), "item")
    return "; ".join(
        f"{name}: {max(entry['systems'].get(name, {}).get('units', 0) for entry in criteria):,}"
        for name in account.systems
    )


def _training(account: Account) -> str:
    versions = account.conduct["guidelines_versions"]
    practice = len(account.protocol.get("screening", {}).get("practice", []))
    return joined(
        f"Written guidelines before the first task ({said.counted(versions, 'version')})."
        if versions
        else "No written guidelines.",
        practice and f"{said.counted(practice, 'practice item')}, with feedback.",
        blank("any training outside the forms"),
    )


def _timing(account: Account) -> str:
    if any(campaign["channel"] != "link" for campaign in account.campaigns):
        return "Each bundle of tasks had to be finished within the marketplace's time limit."
    minutes = account.protocol["lease_minutes"]
    return (
        "Evaluators could stop and come back at any time. A task left for "
        f"{minutes:g} minutes could go to somebody else."
    )


def _criterion(account: Account, question: Json) -> Rows:
    here, name, kind = account.ran_here, question["name"], question["type"]
    measured = kind != "text"
    labels = "; ".join(f"{value} = {label}" for value, label in question.get("labels", {}).items())
    alpha = f"Krippendorff's α: {said.agreement(account, name)}."
    return [
        ("4.1.1", "Correctness, goodness or a feature", ""),
        ("4.1.2", "Form, content or both", ""),
        ("4.1.3", "Frame of reference", here and _frame(account, question)),
        ("4.2.1", "Objective or subjective", ""),
        ("4.2.2", "Absolute or relative", here and "Absolute"),
        ("4.2.3", "Intrinsic or extrinsic", ""),
        ("4.3.1", "Name shown to evaluators", blank("as in the prompt or the guidelines")),
        ("4.3.2", "Definition shown to evaluators", here and question["help"]),
        ("4.3.3", "Size of the scale", _size(question) if measured else _NOT_APPLICABLE),
        (
            "4.3.4",
            "Possible values",
            joined(f"{said.scale(question)}.", labels) if measured else _NOT_APPLICABLE,
        ),
        (
            "4.3.5",
            "How the scale was presented",
            here and _CONTROLS.get(kind, kind.capitalize()) if measured else _NOT_APPLICABLE,
        ),
        ("4.3.6", "The task, if there is no scale", _NOT_APPLICABLE if measured else "Writing"),
        ("4.3.7", "The prompt, word for word", here and question["prompt"]),
        ("4.3.8", "Form of response", _ELICITATION.get(kind, "Direct quality estimation")),
        ("4.3.9", "Aggregation", said.aggregation(account, [name]) if measured else "No score"),
        ("4.3.10", "Effect size and significance", said.tests(account, [name]) or "None"),
        (
            "4.3.11",
            "Agreement",
            joined(alpha, said.adaptive(account), "Intra-annotator agreement was not measured."),
        ),
    ]


def _frame(account: Account, question: Json) -> str:
    shown = "the input was shown" if question["show_input"] and account.systems else ""
    return blank(f"in its own right, or relative to what ({shown or 'no input was shown'})")


def _size(question: Json) -> int:
    if "options" in question:
        return len(question["options"])
    return int((question["max"] - question["min"]) / question.get("step", 1) + 1e-9) + 1


def _ethics() -> Rows:
    return [
        ("5.1", "Approval by an ethics committee", ""),
        ("5.2", "Personal data in outputs or responses", ""),
        ("5.3", "Special-category data in outputs or responses", ""),
        ("5.4", "Impact assessments", ""),
    ]
