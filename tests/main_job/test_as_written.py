"""Annotators, exports, bundles and repeats get what was imported, character for character."""

import csv
import io
import json
import zipfile
from html import unescape
from itertools import count
from re import DOTALL, search, sub

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from annotation.bundles.exporting import export_bundle
from annotation.bundles.repeating import repeat_study
from annotation.bundles.verifying import verify_bundle
from annotation.rounds.exports import judgments_table
from annotation.rounds.lifecycle import launch_round
from annotation.rounds.models import Unit
from annotation.rounds.people import invite
from annotation.stats.options import ReportOptions
from metaphorum.corpora.exports import outputs_table
from metaphorum.corpora.importing.base import Import
from metaphorum.corpora.importing.outputs import import_outputs
from metaphorum.corpora.models import Dataset, Output
from metaphorum.tables import WRITE_FORMATS, open_table, write_table
from tests.tables.strategies import seeded

SPACES = [
    *" \t\n\r\x0b\x0c\x1c\x85\xa0\u1680\u2003\u2009\u2028\u2029\u202f\u3000\u200b\u200d\ufeff",
    *("\r\n", "\n\n\n", "    "),
]
SCRIPTS = [
    *("oui !", "„Hallo“", "Привет , мир", "καλημέρα ;", "مرحبا ، عالم", "שלום", "दिल मिला ।"),
    *("สวัสดี ครับ", "月 亮 像 船 。", "こんにちは", "안녕 하세요", "ሰላም", "e\u0301 é ﬁ", "👩‍💻"),
]
MARKUP = [
    *("```python\ndef f(x):\n    return x [. ] , ''\n```", "- a\n  - b\n\n1.  c  \n", "| a | b |"),
    *("<b>&amp;</b>", "{{ x }}", '"', "'-' is", "\\n", ",", ";", "_x000D_", "NA", "007", "1.50"),
    *("=1+1", "+A1", "-5", "@x", "user@example.com", "/home/li/a", "/" + "0f" * 16),
]
EVERYTHING = " \t" + "".join(SCRIPTS + SPACES + MARKUP) + "\r\n "
texts = st.lists(st.sampled_from(SPACES + SCRIPTS + MARKUP), min_size=1, max_size=6).map("".join)
HEADER = ["item", "system", "input", "output", "note"]
NAMES = (f"r{number}" for number in count())


def written_elsewhere(rows, format):
    """By the standard library, as far as it knows the format."""
    if format in ("xlsx", "parquet"):
        write_table(stream := io.BytesIO(), HEADER, rows, format)
        return stream
    text, records = io.StringIO(newline=""), [dict(zip(HEADER, row, strict=True)) for row in rows]
    if format == "json":
        json.dump(records, text)
    elif format == "jsonl":
        text.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    else:
        quoting = csv.QUOTE_MINIMAL if format == "csv" else csv.QUOTE_ALL
        writer = csv.writer(text, delimiter="," if format == "csv" else "\t", quoting=quoting)
        writer.writerows([HEADER, *rows])
    return io.BytesIO(text.getvalue().encode())


def read_back(table, format):
    write_table(stream := io.BytesIO(), *table, format)
    rows = open_table(stream, name=f"export.{format}").dicts()
    return {(row["system"], row["input"], row["output"]) for row in rows}


def on_page(html, part):
    inside = search(rf'class="{part}"><span [^>]*>(.*?)</span>', html, DOTALL)[1]
    return unescape(sub("<br>|</?bdi[^>]*>", "", inside))


def shown_in(round):
    units = Unit.objects.of(round).values_list("input", "output", "context")
    return sorted(units)


@pytest.mark.parametrize("format", WRITE_FORMATS)
@seeded(6)
@given(input=texts.filter(str.strip), a=texts, b=texts)
@example(input=EVERYTHING, a=EVERYTHING, b=EVERYTHING.strip())
@example(input="Signs", a="'-' is a sign", b="\r\n")
def test_every_text_arrives_as_written(project, make_round, client, format, input, a, b):
    name, expected = next(NAMES), {("a", input, a), ("b", input, b)}
    file = written_elsewhere([["1", "a", input, a, input], ["1", "b", input, b, input]], format)
    import_outputs(request=Import(project, name, open_table(file, name=f"outputs.{format}")))
    dataset = Dataset.objects.get(name=name)
    assert read_back(outputs_table(dataset), format) == expected

    round = make_round(name=name, dataset=dataset, annotators_per_unit=1, show_fields=["note"])
    (link,) = invite(round=round, count=1, simulated=True).values()
    token, seen = {"Authorization": f"Bearer {link.split('/')[-2]}"}, []
    while task := client.get("/api/v1/work/task/", headers=token).json()["task"]:
        page = client.get(link).text
        assert (on_page(page, "original"), task["input"]) == (input, input)
        assert on_page(page, "judged") == task["text"]
        seen.append(task["text"])
        answer = {"submission": task["submission"], "answers": {"quality": 2}}
        client.post("/api/v1/work/answers/", answer, "application/json", headers=token)
    assert sorted(seen) == sorted({a, b})
    assert read_back(judgments_table(round), format) == expected

    Output.objects.filter(system__dataset=dataset, system__name="a").update(cut=True)
    export_bundle(bundle := io.BytesIO(), round=round, options=ReportOptions())
    with zipfile.ZipFile(bundle) as archive:
        outputs = map(json.loads, archive.read("outputs.jsonl").splitlines())
    assert {row["system"]: row["output"] for row in outputs} == {"a": a, "b": b}
    verified = verify_bundle(bundle)
    assert set(verified.study.texts.values()) == {a, b}
    again = repeat_study(project=project, name=f"{name}-again", verified=verified)
    launch_round(round=again)
    assert (
        shown_in(again)
        == shown_in(round)
        == [(input, o, [["note", input]]) for o in sorted({a, b})]
    )
    cut = Output.objects.filter(system__dataset=again.dataset, cut=True)
    assert list(cut.values_list("system__name", flat=True)) == ["a"]


PLACE_OF = """(span, word) => {
    const nodes = [span, ...span.children].flatMap((each) => [...each.childNodes]);
    const node = nodes.find((child) => child.data?.includes(word));
    const range = new Range(), at = node.data.indexOf(word);
    range.setStart(node, at);
    range.setEnd(node, at + word.length);
    return range.getBoundingClientRect().toJSON();
}"""


@pytest.mark.parametrize("opening", ["Here:", "إليك الحل:"])
def test_a_browser_shows_indentation_and_blank_lines(
    make_round, browser_page, live_server, opening
):
    text = f"{opening}\nflush\n    spaces\r\n\ttab\n\n\nlow\rreturn\n"
    round = make_round([EVERYTHING], {"a": [text]})
    (link,) = invite(round=round, count=1, simulated=True).values()
    browser_page.goto(f"{live_server.url}/w/{link.split('/')[-2]}/")
    judged = browser_page.locator(".judged .text")
    assert judged.text_content() == text
    assert browser_page.locator(".original .text").text_content() == EVERYTHING
    flush, spaces, tab, low, after_return = (
        judged.evaluate(PLACE_OF, word) for word in ("flush", "spaces", "tab", "low", "return")
    )
    assert min(spaces["x"], tab["x"]) > flush["x"] + 16
    assert low["x"] == after_return["x"] == flush["x"]
    line = spaces["y"] - flush["y"]
    lines = [(place["y"] - flush["y"]) / line for place in (tab, low, after_return)]
    assert lines == pytest.approx([2, 5, 6], abs=0.1)
