"""The paragraph for a paper's section on human evaluation."""

from annotation.bundles.writeup import (
    analysis,
    annotators,
    comparing,
    judges,
    presentation,
    procedure,
    sample,
    spans,
)
from annotation.bundles.writeup.account import Account, Statement, told
from annotation.reports.document import Paragraph, Section

STATEMENTS: list[Statement] = [
    sample.scope,
    presentation.eligibility,
    presentation.input_language,
    presentation.output_language,
    sample.outputs,
    sample.references,
    sample.copies,
    sample.cut_outputs,
    sample.detokenising,
    sample.shared_texts,
    annotators.turnout,
    annotators.simulation,
    procedure.progress,
    annotators.recruiting,
    annotators.consent,
    annotators.screening,
    annotators.hidden_gold,
    annotators.pace,
    annotators.pay,
    procedure.display,
    presentation.rendering,
    presentation.surroundings,
    comparing.design,
    procedure.order,
    procedure.questions,
    spans.prefilling,
    procedure.screens,
    procedure.early_stopping,
    procedure.exclusions,
    procedure.uncounted_work,
    procedure.amendments,
    spans.measures,
    spans.agreement,
    analysis.age,
    analysis.agreement,
    analysis.agreement_sample,
    analysis.scores,
    analysis.labels,
    analysis.tests,
    comparing.strengths,
    comparing.tests,
    comparing.effects,
    comparing.best_worst,
    analysis.additions,
    analysis.primary_comparisons,
    judges.judges,
    judges.agreement,
    judges.alt_test,
    judges.corrections,
    procedure.software,
]
"""In the paragraph's order. Each stands alone, so that any may be empty."""


def methods_sections(account: Account) -> list[Section]:
    return [Section("methods", "Human evaluation", [Paragraph(told(account, *STATEMENTS))])]
