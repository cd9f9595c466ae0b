import io
import re
import shutil
import subprocess
import unicodedata
from dataclasses import replace
from itertools import pairwise
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pandas as pd
import pytest
from markdown_it import MarkdownIt

from annotation.reports.document import Cell, Document, Figure, Section, Table
from annotation.reports.formats import FORMATS, write_document, write_report
from annotation.reports.outline import document_of
from annotation.stats.study import Amendment, Criterion, Exclusion, Metric
from metaphorum.errors import InputError
from tests.stats.studies import report_of, simulated_rows, study_of

AWKWARD, CHINESE = r"=t5_base 50% & <b>$x^2$</b> |{~}#\ *a*", "[比喻]模型"


def written(report, format, **options):
    stream = io.BytesIO()
    write_report(stream, report, format, **options)
    return stream.getvalue()


def table(report, key):
    (found,) = document_of(report).only(key).blocks()
    return found, {row[0].text: [cell.text for cell in row[1:]] for row in found.cells}


@pytest.fixture(scope="module")
def report():
    rows = simulated_rows(np.random.default_rng(0), (AWKWARD, CHINESE), items=30, difference=1)
    keys = [(str(item), system, 1) for item in range(30) for system in (AWKWARD, CHINESE)]
    outputs = pd.DataFrame(keys, columns=["item", "system", "rank"])
    study = study_of(
        rows,
        name="研究_1",
        criteria=(Criterion("q", minimum=1, maximum=4, copy_value=4),),
        outputs=outputs.assign(copy=[n % 10 == 0 for n in range(60)]),
        texts={
            str(unit): "月亮像一把镰刀 😀 é\n100% of it, and a good deal more than fits a line"
            for unit in range(60)
        },
        item_fields=pd.DataFrame({"genre_&": ["诗", ""] * 15}, index=list(map(str, range(30)))),
        scores=outputs.assign(ppl=np.arange(60.0) + 20),
        system_scores={"dist_1": {AWKWARD: 0.01143}},
        metrics={"ppl": Metric("gpt2", False), "dist_1": Metric("", True)},
        exclusions=(Exclusion("A1", "太快 & 100% wrong"),),
        amendments=(Amendment("guidelines", "Clearer #2", "2026-01-01T00:00:00"),),
        simulated=True,
    )
    return report_of(study, by=["genre_&"], z_scores=True, aggregation="mace", seed=7)


def text_of(content, format):
    if format == "xlsx":
        sheets = openpyxl.load_workbook(io.BytesIO(content))
        return " ".join(str(cell.value) for sheet in sheets for row in sheet for cell in row)
    if format == "pdf":
        if not shutil.which("pdftotext"):
            pytest.skip("Poppler's pdftotext is not on the PATH.")
        return subprocess.run(
            ["pdftotext", "-", "-"], input=content, capture_output=True
        ).stdout.decode()
    return content.decode()


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "json"])
def test_every_export_carries_its_signature_and_is_marked_as_simulated(report, format):
    text = text_of(written(report, format, only="results"), format)
    for part in (
        "Metaphorum 0.",
        "ordinal",
        "crossed-items-annotators-1",
        "seed 7",
        "(simulated data)",
    ):
        assert part in text


@pytest.mark.skipif(not shutil.which("xelatex"), reason="XeLaTeX is not installed.")
@pytest.mark.parametrize(("engine", "plain"), [("xelatex", False), ("pdflatex", True)])
def test_latex_compiles_and_prints_names_as_they_are(report, tmp_path, engine, plain):
    if plain:
        report = report_of(
            study_of(simulated_rows(np.random.default_rng(0), (AWKWARD, "é"), items=9))
        )
    (tmp_path / "report.tex").write_bytes(written(report, "latex"))
    run = subprocess.run(
        [engine, "-interaction=nonstopmode", "report"], cwd=tmp_path, capture_output=True
    )
    assert run.returncode == 0, run.stdout.decode(errors="replace")[-2000:]
    printed = text_of((tmp_path / "report.pdf").read_bytes(), "pdf")
    assert "50% & <b>$x^2$</b>" in printed
    assert plain or "模型" in printed


@pytest.mark.skipif(not shutil.which("xelatex"), reason="XeLaTeX is not installed.")
@pytest.mark.parametrize(
    ("engine", "names"),
    [
        ("pdflatex", ["β≥0.5", "Δ→∞", "t5--base`", "Łódź"]),
        ("xelatex", ["β≥0.5", "Ελληνικά", "Модель", "模型臺灣", "한국어", "✓★½", "ไทย", "Việt"]),
    ],
)
def test_latex_drops_no_character_of_a_name(tmp_path, engine, names):
    shaped = ["نموذج عربي", "מודל", "हिन्दी", "می\u200cرود"] if engine == "xelatex" else []
    unprintable = {"a\x01": "a[U+0001]", "\U0001f9e0": "[U+1F9E0]"}
    rows = [[Cell(name, strong=True), name] for name in [*names, *shaped, *unprintable]]
    sheet = Table("names", " ".join(names), ["Bold", "Plain"], rows, text_columns=2)
    with (tmp_path / "names.tex").open("wb") as stream:
        write_document(stream, Document("Names", [Section("s", "All", [sheet])], ""), "latex")
    run = subprocess.run(
        [engine, "-interaction=nonstopmode", "names"], cwd=tmp_path, capture_output=True
    )
    assert run.returncode == 0, run.stdout.decode(errors="replace")[-2000:]
    assert b"Missing character" not in (tmp_path / "names.log").read_bytes()
    printed = "".join(text_of((tmp_path / "names.pdf").read_bytes(), "pdf").split())
    for name in [*names, *unprintable.values()]:
        assert name in unicodedata.normalize("NFC", printed).replace("∆", "Δ")
    source = (tmp_path / "names.tex").read_text()
    assert all(word in source for name in shaped for word in name.split())


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "json"])
def test_a_control_character_in_a_name_breaks_no_format(format):
    rows = simulated_rows(np.random.default_rng(0), ("a\x01", "b\x1b\ufffe"), items=9)
    scores = pd.DataFrame({(r[0], r[1]) for r in rows}, columns=["item", "system"]).astype(str)
    scores = scores.assign(rank=1, **{"m\x02": np.arange(18.0)})
    report = report_of(study_of(rows, name="study\x03", scores=scores))
    text = text_of(written(report, format), format)
    assert not re.search("[\x01-\x03\x1b\ufffe]", text)
    assert format == "xlsx" or "a[U+0001]" in text
    if format == "svg":
        for block in document_of(report).blocks():
            if isinstance(block, Figure):
                assert ElementTree.fromstring(written(report, "svg", only=block.key)).tag


def test_no_heading_repeats_the_one_above_it(report):
    headings = re.findall("(?m)^#+ (.*)", written(report | {"simulated": False}, "md").decode())
    assert [a for a, b in pairwise(headings) if a == b] == []


def test_markdown_and_html_show_names_as_text(report):
    shown = AWKWARD.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    rendered = MarkdownIt().enable("table").render(written(report, "md").decode())
    page = written(report, "html").decode()
    assert f"<td>{shown}</td>" in rendered and f">{shown}</th>" in page
    assert "<b>" not in rendered + page
    assert re.search(r'<th scope="row" class="(short|long)">' + re.escape(shown), page)
    assert {address[:5] for address in re.findall(r'(?:src|href)="([^#][^"]*)"', page)} == {"data:"}


def test_a_workbook_holds_unrounded_numbers_and_no_formula(report):
    book = openpyxl.load_workbook(io.BytesIO(written(report, "xlsx")))
    system = report["criteria"]["q"]["systems"][AWKWARD]
    assert [cell.value for cell in book["1 means"][2]] == [
        AWKWARD,
        system["mean"],
        *system["ci"],
        "1",
    ]
    assert not any(cell.data_type == "f" for sheet in book for row in sheet for cell in row)


def test_a_plot_names_each_system_and_is_reproducible(report):
    picture = written(report, "svg")
    texts = " ".join(ElementTree.fromstring(picture).itertext())
    assert CHINESE in texts and "<b>$x^2$</b>" in texts
    assert written(report, "svg", only="means-plot") == picture


def test_a_part_that_does_not_exist_lists_those_that_do(report):
    with pytest.raises(InputError, match=r"li-4.*stowe-6"):
        written(report, "md", only="table-9")


def test_lis_table_has_metrics_alphas_and_the_share_of_non_metaphors(report):
    found, rows = table(report, "li-4")
    system = report["criteria"]["q"]["systems"][AWKWARD]
    rating = f"{system['mean']:.2f} ({system['alpha']['value']:.2f})"
    assert (rows[AWKWARD], rows[CHINESE][1]) == (["49.00", "0.01143", rating], "not scored")
    assert [cell.strong for cell in found.cells[0]] == [False, True, False, True]

    votes = [(1, "a", "x", "metaphor"), (1, "a", "y", "literal"), (2, "a", "x", "metaphor")]
    found, rows = table(report_of(study_of(votes)), "li-4")
    assert (found.header[1], rows["a"]) == ("% not metaphor", ["25.0"])


def test_lis_table_marks_a_metric_over_other_outputs_than_the_rated_ones(report):
    assert table(report, "li-4")[0].header[1:3] == ["ppl", "dist_1§"]

    votes = [(item, system, "x", 1 + item) for item in range(2) for system in "ab"]
    keys = [(str(item), system, 1) for system in "ab" for item in range(4)]
    scores = pd.DataFrame(keys, columns=["item", "system", "rank"]).assign(bleu=range(10, 90, 10))
    found, rows = table(report_of(study_of(votes, scores=scores)), "li-4")
    assert found.header[1:3] == ["bleu*", "bleu, rated outputs"]
    assert (rows["a"][:2], rows["b"][:2]) == (["25.00", "15.00"], ["65.00", "55.00"])
    assert "8 were scored, 4 rated, and 4 both" in found.note


def test_stowes_tables_mark_the_higher_of_a_pair(report):
    for key, treatment in (("3", "dropped"), ("5", "common_items"), ("6", "default_scores")):
        _, rows = table(report, f"stowe-{key}")
        first, second = report["criteria"]["q"]["copy_treatments"][treatment]["systems"].values()
        assert rows == {
            "% not paraphrased": ["20.0", "0.0"],
            "q": [f"{first['mean']:.3f}‡", f"{second['mean']:.3f}"],
        }


def test_only_planned_pairs_are_marked_among_three_systems():
    rows = simulated_rows(np.random.default_rng(0), items=30, difference=1)
    study = study_of(rows + [(i, "c", who, v, f"c{u}") for i, s, who, v, u in rows if s == "a"])
    for planned, marks in (((), ["", "", ""]), ((("b", "c"),), ["", "‡", ""])):
        found, shown = table(report_of(replace(study, planned_pairs=planned)), "stowe-3")
        assert [text[5:] for text in shown["q"]] == marks
        assert found.header[1:] == ["a", "c", "b"]


def test_the_report_says_when_the_t_test_disagrees():
    # Two of three annotators prefer a, and the third prefers b.
    noise = iter(np.random.default_rng(0).integers(2, size=600))
    rows = [
        (item, system, who, 2 + (system == favourite) + next(noise))
        for item in range(100)
        for system in "ab"
        for who, favourite in zip("xyz", "aab", strict=True)
    ]
    report = report_of(study_of(rows))
    text = written(report, "md").decode()
    assert "No difference is shown between a and b" in text
    assert "For a and b, the paired t-test and Wilcoxon’s test would report a difference" in text
    assert "未显示" in written(report, "md", language="zh-hans").decode()
