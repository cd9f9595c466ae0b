"""Each kind of study goes from a spreadsheet to a LaTeX table with no setting changed."""

import pytest
from openpyxl import Workbook

from annotation.rounds.models import Round
from annotation.rounds.simulation import simulate_annotators

OUTPUTS = [["Input", "Model", "Output"]] + [
    [f"Is bridge {n} open?", model, f"Bridge {n} is {state} this week."]
    for n in range(3)
    for model, state in (("tuned", "open"), ("baseline", "shut"))
]
TEXTS = [["Text", "Label"], *([f"Review {n}.", ("praise", "complaint")[n % 2]] for n in range(4))]


@pytest.mark.parametrize(
    "kind, rows, name, in_table",
    [
        ("Rate outputs", OUTPUTS, "sheet-ratings", "tuned"),
        ("Compare outputs", OUTPUTS, "sheet-comparison", "tuned"),
        ("Mark errors", OUTPUTS, "sheet-errors", "tuned"),
        ("Label texts", TEXTS, "sheet-labels", "label & nominal"),
    ],
)
def test_from_a_spreadsheet_to_latex(
    kind, rows, name, in_table, project, manager, sign_in, tmp_path
):
    book, page = Workbook(), sign_in(manager)
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "sheet.xlsx")
    page.goto("/p/study/upload/")
    page.locator("[type=file]").set_input_files(tmp_path / "sheet.xlsx")
    for button in ("Upload and preview", "Import and set up a round"):
        page.get_by_role("button", name=button).click()
    page.get_by_role("radio", name=kind).check()
    for button in ("Create the draft", "Launch", "Open the round"):
        page.get_by_role("button", name=button).click()
    page.get_by_text("The round is open.").wait_for()

    simulate_annotators(round=Round.objects.get(name=name), count=3)
    page.get_by_role("link", name="Results", exact=True).click()
    with page.expect_download() as download:
        page.get_by_role("link", name="LaTeX").first.click()
    assert in_table in download.value.path().read_text().partition(r"\begin{tabular}")[2]
