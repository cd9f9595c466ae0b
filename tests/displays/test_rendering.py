"""What a text becomes on a page: nothing live, and nothing left out."""

import json
import re
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from metaphorum.ui.displays import LONGEST_RENDERED, as_written, readable, rendered
from metaphorum.ui.markdown import render_markdown
from metaphorum.ui.writing_systems import check_language, tag_of
from tests.displays.texts import HOSTILE

INERT_TAGS = {
    *("div", "p", "span", "b", "em", "strong", "s", "br", "hr", "pre", "code", "blockquote"),
    "bdi",
    *("ul", "ol", "li", "h2", "h3", "h4", "h5", "h6", "table", "thead", "tbody", "tr", "th", "td"),
    *("math", "mi", "mn", "mo", "mtext", "mrow", "mspace", "mfrac", "msqrt", "mroot", "menclose"),
    *("msub", "msup", "msubsup", "mover", "munder", "munderover", "mtable", "mtr", "mtd"),
}
LIVE_ATTRIBUTE = re.compile(r"on.*|href|src.*|style|id|name|formaction|data-.*|hidden|title|action")


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = [], ""
        self.feed(html)
        self.close()

    def handle_starttag(self, tag, attrs):
        self.tags.append((tag, dict(attrs)))

    def handle_data(self, data):
        self.text += data

    def named(self, name):
        return [attrs for tag, attrs in self.tags if tag == name]

    def assert_inert(self):
        assert {tag for tag, _attrs in self.tags} <= INERT_TAGS
        assert not [n for _tag, attrs in self.tags for n in attrs if LIVE_ATTRIBUTE.fullmatch(n)]


def page(text, format="markdown", **options):
    return Page(rendered(text, format, **options) or as_written(text, tag_of(text)))


@pytest.mark.parametrize("text", HOSTILE)
def test_a_hostile_text_is_inert_and_shows_its_payload(text):
    turn = json.dumps([{"role": text, "content": text, "name": text}])
    for shown in (page(text), page(turn, "chat"), page(text, "code", code_language="html")):
        shown.assert_inert()
        assert "payload" in shown.text


PIECES = [
    *("\n", "\n\n", " ", "    ", "> ", "- ", "1. ", "# ", "```", "`", "*", "**", "~~", "|", "\\"),
    *("\n|-|-|\n", "[", "]", "](", "![", ")", "]: ", ' "', '"', "<", ">", "<!--", "-->", "$", "$$"),
    *("\\(", "\\)", "\\[", "\\]", "%", "{", "}", "^", "\\text{", "\\phantom{", "\\label{", "&"),
    *("a|b\n-|-\n", "~~~", "\t", "\r\n", "\ue000", "0\ue001", "&#"),
]


@settings(max_examples=400, deadline=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES) | st.just("ж"), max_size=25))
def test_no_markup_hides_a_letter(pieces):
    shown = page("".join(pieces))
    shown.assert_inert()
    assert shown.text.count("ж") == pieces.count("ж")


def test_markdown_has_headings_tables_and_highlighted_code():
    shown = page(
        "### Small\n# Large\n#### Under it\n\n| a | b |\n|:-|-:|\n| 1 | 2 |\n\n"
        "```python\ndef f():\n\treturn '<'\n```"
    )
    headings = [(tag, attrs["class"]) for tag, attrs in shown.tags if re.fullmatch(r"h\d", tag)]
    assert headings == [("h2", "h3"), ("h2", "h1"), ("h3", "h4")]
    assert [cell["class"] for cell in shown.named("td")] == ["left", "right"]
    assert {"k", "f", "s"} <= {span["class"] for span in shown.named("span")}
    assert "def f():\n\treturn '<'\n" in shown.text


def test_code_keeps_what_would_be_markup_elsewhere():
    code = r"if a<b: m[i]: $x$ \(y\) &#38;"
    shown = page(f"`{code}` and $z$ `!`\n\n```\n{code}\n```")
    assert shown.text.count(code) == 2
    assert len(shown.named("math")) == 1


def test_a_list_keeps_its_own_numbers():
    assert [li.get("value") for li in page("1. a\n2. b\n4. c").named("li")] == [None, "2", "4"]


@pytest.mark.parametrize(
    ("text", "wide"),
    [
        ("So $a_1 * b_2 * c$ holds.", False),
        (r"So \(\frac{a}{b}\) holds.", False),
        ("面积是$x^2$。", False),
        (r"\[ \boxed{42} \]", True),
        ("Then\n$$\na\n- b\n=\nc\n$$", True),
        ("1. Solve\n   \\[\n   \\begin{aligned} a &= b \\\\ c &= d \\end{aligned}\n   \\]", True),
    ],
)
def test_a_formula_becomes_mathml(text, wide):
    shown = page(text)
    shown.assert_inert()
    assert [math.get("display") == "block" for math in shown.named("math")] == [wide]
    assert not {"$", "\\"} & set(shown.text)


@pytest.mark.parametrize(
    "text",
    [
        "It costs $5 or $10.",
        "From $5-$10",
        "Set $HOME/$USER",
        "5$ or 6$",
        r"$\nosuch{x}$",
        "$$\na",
        "Price ($) and tax ($)",
        "\ue0000\ue001 &#xe000;1&#xe001;",
    ],
)
def test_money_and_faulty_formulas_stay_as_written(text):
    shown = page(text)
    assert not shown.named("math")
    assert shown.text.strip() == text


def test_a_conversation_shows_its_speakers_and_all_that_its_turns_hold():
    turns = [
        {"role": "system", "content": "Be **brief**."},
        {"role": "user", "content": [{"type": "text", "text": "שלום"}, {"url": "cat.png"}]},
        {"role": "assistant", "content": None, "tool_calls": [{"name": "look"}]},
        {"role": "critic", "content": ""},
    ]
    shown = page(json.dumps(turns), "chat")
    assert [li["class"] for li in shown.named("li")] == ["system", "user", "assistant", "other"]
    assert shown.named("strong")
    assert {"class": "rendered", "lang": "he", "dir": "rtl"} in shown.named("div")
    for part in ("User", "critic", "cat.png", '"look"', "(This text is empty.)"):
        assert part in shown.text
    assert readable(json.dumps(turns)) == "system: Be **brief**.\nuser: שלום"


@pytest.mark.parametrize("text", ["Hi", '[{"role": "user"', '[{"role":"a","content":"\\ud800"}]'])
def test_a_text_that_is_no_conversation_is_still_shown(text):
    assert page(text, "chat").text.strip() == text


def test_a_text_too_long_to_parse_is_shown_as_written():
    assert rendered("*" * (LONGEST_RENDERED + 1), "markdown") is None


@pytest.mark.parametrize(
    ("text", "language", "expected"),
    [
        ("Hello.", None, ("en", "ltr")),
        ("שלום עולם.", None, ("he", "rtl")),
        ("Google הודיעה על שירות חדש.", None, ("he", "rtl")),
        ("The word שלום means peace.", None, ("en", "ltr")),
        ("مرحبا بالعالم", None, ("ar", "rtl")),
        (
            r"الحل $\frac{a}{b} + x$ ثم $$\int_a^b f(x) dx$$ و \(p + q + r + s\)",
            None,
            ("ar", "rtl"),
        ),
        ("नमस्ते दुनिया", None, ("hi", "ltr")),
        ("Привет, мир", None, ("ru", "ltr")),
        ("月亮像银盘", None, ("zh-Hans", "ltr")),
        ("iPhone 15 Pro Max הושק.", "he", ("he", "rtl")),
        ("Left in English.", "he", ("en", "ltr")),
        ("2024.", "ar", ("ar", "rtl")),
        ("سلام دنیا", "fa", ("fa", "rtl")),
        ("سلام دنیا", "en", ("ar", "rtl")),
        ("Salam", "az", ("az", "ltr")),
        ("سلام", "az-Arab", ("az-Arab", "rtl")),
        ("東京", "ja", ("ja", "ltr")),
        ("Grüß Gott", "de-AT", ("de-AT", "ltr")),
    ],
)
def test_language_and_direction(text, language, expected):
    assert tag_of(text, language) == expected


def test_a_likely_language_is_taken_only_for_its_own_script():
    assert tag_of("سلام دنیا", likely=["de", "fa"]) == ("fa", "rtl")
    assert tag_of("Hallo", likely=["fa", "de"]) == ("de", "ltr")


@pytest.mark.parametrize("tag", ["Hebrew", "", 'he" x', "en-he-de"])
def test_a_language_must_be_a_tag(tag):
    with pytest.raises(ValueError, match="no language tag"):
        check_language(tag)


def test_code_and_english_keep_their_direction_in_a_right_to_left_text():
    text = "Python היא שפה טובה מאוד:\n\n```\nif x:\n  y()  # הערה\n```\nAll in English."
    written = Page(as_written(text, tag_of(text)))
    assert written.text == text
    assert [attrs["dir"] for _tag, attrs in written.tags] == ["rtl", "ltr"]
    for shown in (page(text), Page(render_markdown(text))):
        assert [p["dir"] for p in shown.named("p")] == ["rtl", "ltr"]


def test_guidelines_in_two_languages_mirror_only_their_arabic_lists_and_tables():
    english, arabic = (
        f"- {word}\n\n|{word}|\n|-|\n\n> {word}\n\n" for word in ("Read it.", "اقرأ.")
    )
    shown = Page(render_markdown(english + arabic))
    for tag in ("ul", "table", "blockquote"):
        assert [block["dir"] for block in shown.named(tag)] == ["ltr", "rtl"]


def test_a_list_and_a_table_keep_their_direction_among_others():
    shown = page(
        "Here is a list of all the things, in two ways:\n\n1. شاي\n\n| بند |\n|-|\n| شاي |"
    )
    assert [div["dir"] for div in shown.named("div")] == ["ltr", "rtl"]
    assert [each["dir"] for each in shown.named("ol")] == ["rtl"]
