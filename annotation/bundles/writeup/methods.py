"""The paragraph for a paper's section on human evaluation."""

from annotation.bundles.writeup import statements as said
from annotation.reports.document import Paragraph, Section
from annotation.stats.estimate import Json


def methods_sections(account: said.Account) -> list[Section]:
    questions = account.protocol["questions"]
    measured = [question["name"] for question in questions if question["type"] != "text"]
    alphas = [said.agreement(account, name) for name in measured]
    text = said.joined(
        said.sample(account),
        said.annotators(account),
        said.recruiting(account),
        said.screening(account),
        said.pay(account),
        said.presentation(account),
        f"We asked about {said.listed(map(_asked, questions))}.",
        said.adaptive(account),
        alphas and f"Krippendorff's α was {said.listed(alphas)}.",
        measured and said.aggregation(account, measured),
        said.tests(account, measured),
        said.changes(account),
        f"We {'ran and ' * account.ran_here}analysed the study with Metaphorum",
        f"{account.report['version']}.",
    )
    return [Section("methods", "Human evaluation", [Paragraph(text)])]


def _asked(question: Json) -> str:
    condition = question["ask_if"]
    only = condition and f", if {condition['question']} was {' or '.join(condition['answers'])}"
    return f"{question['name']} ({said.scale(question)}{only or ''})"
