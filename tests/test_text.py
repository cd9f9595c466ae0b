import csv
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from metaphorum.text import detokenise, fingerprint, is_copy, language_of, normalised


@pytest.mark.parametrize(
    ("tokenised", "shown"),
    [
        ("She screamed , and left .", "She screamed, and left."),
        ("He did n't pay the $ 5 ( or 10 % ) .", "He didn't pay the $5 (or 10%)."),
        ("`` It 's late , '' she said .", '"It\'s late," she said.'),
        ("“It’s late,” she said.", '"It\'s late," she said.'),
        ('now father of this kingdom . " ', 'now father of this kingdom."'),
        ('` I knew , " she said .', '"I knew," she said.'),
        ("Type `ls -l` or ` ls ` here", "Type `ls -l` or ` ls ` here"),
        ("the workers ' rights", "the workers' rights"),
        ("月 亮 像 一 只 船 。", "月亮像一只船。"),
        ("他说：“月亮像船。”", "他说：“月亮像船。”"),
        ("It rose by .5 in 3.14 days.", "It rose by .5 in 3.14 days."),
        ("Oui , c'est vrai ! Merci .", "Oui, c'est vrai ! Merci."),
        ("What a faux pas ! Ask Lee et al : no .", "What a faux pas! Ask Lee et al: no."),
        ("¿ Qué les pasa ?", "¿ Qué les pasa?"),
        ("One line \n another", "One line\nanother"),
    ],
)
def test_detokenising(tokenised, shown):
    assert detokenise(tokenised) == shown
    assert detokenise(shown) == shown


@pytest.mark.parametrize(
    "text",
    [
        "```python\ndef f(x):\n    return [x , '']\n\nprint ( 1 )\n```\n",
        "1. Run:\n   ~~~\nls . ; pwd\n   ~~~",
        "````\n```\nif ( a ) b ;\n```\n````",
        "```\nnever closed , so code\n",
        "def f(x):\r\n\treturn x  # two  spaces\r\n",
        "    indented ( code ) ,",
        "x = ''",
        "print('a' , end='')",
        "if (a) {\n  b ( ) ;\n} else {\n}",
        "find . -name '*.py'",
        "$ git add .",
        "from . import models",
        "Match `a  , b` or ``x = ` ''y`` or [. ] here.",
        "- one\n  - nested\n-   wide\n\n\n- [ ] to do\n",
        "| a  | b    |\n| :- | ---: |",
        "A hard break  \nand more.\r",
        "Er sagte „Hallo“ und ging.",
        "Mais oui\xa0! «\xa0Non\xa0»\u202f?",
        "\u3000\u3000月亮像船。",
        "oui !",
        "Vraiment ? Il a dit : « c'est 50 % ; non ! »",
        "See ![a plot](a.png) or ![another](b.png)",
        "Run ./setup.sh or ../setup.sh first.",
        "Good luck :) and sorry :-(",
        "Style it with ::before and red !important.",
        "a | b\n--- | :---:\n1 | 2",
        "return ''",
        "git add .",
        "SELECT a , b FROM t ;",
    ],
)
def test_detokenising_leaves_code_and_layout_alone(text):
    assert detokenise(text) == text


def test_prose_around_code_is_detokenised():
    text = "Do n't use `x , y` , but :\n```\nx , y\n```\nThat 's all ."
    assert detokenise(text) == "Don't use `x , y`, but:\n```\nx , y\n```\nThat's all."


@given(st.lists(st.sampled_from([*"a月.,(`'\"[]=\t\n\r\0", "  ", "```", "- ", "''", " b"])))
def test_detokenising_keeps_every_line_and_its_indentation(pieces):
    def layout(text):
        return re.findall(r"[\r\n]|(?<![^\r\n])(?:  |\t)[ \t]*(?=\S)", text)

    text = "".join(pieces)
    assert layout(detokenise(text)) == layout(text)


def test_typography_no_longer_tells_gold_sentences_from_a_model_s(shared_data):
    rows = []
    for source in (shared_data / "metaphor/conll2021_test").glob("eval_pairs_*.tsv"):
        with source.open(newline="") as stream:
            rows += csv.DictReader(stream, delimiter="\t")
    telltale = re.compile(r" [,;:!?.](?!\w)| n't| 's\b|``|''")
    assert sum(bool(telltale.search(row["out_sent"])) for row in rows) >= 180
    assert not [row for row in rows if telltale.search(detokenise(row["out_sent"]))]
    assert not [row for row in rows if "`" in detokenise(row["out_sent"])]

    # Where the model gave its input back, but for spacing, both must now look the same.
    pairs = [(row["in_sent"], row["out_pred_free"]) for row in rows]
    copies = [(a, b) for a, b in pairs if a.replace(" ", "") == b.replace(" ", "")]
    assert len(copies) > 50
    unlike = [b for a, b in copies if detokenise(a) != detokenise(b)]
    # The model ran two words together, which is a fault for the annotators to see.
    assert [b for b in unlike if not re.search(r"s'\w", b)] == []


def test_a_copy_may_differ_in_case_spacing_and_punctuation():
    assert is_copy("She left .", "she left")
    assert not is_copy("She left .", "she left", "exact")
    assert not is_copy("She left.", "She fled.")
    assert not is_copy("?", "!")
    assert fingerprint("月亮，像船。") == fingerprint("月亮像船") != fingerprint("月亮像灯")


@pytest.mark.parametrize(
    ("input", "output"),
    [
        ("1.5 million", "15 million"),
        ("It is -5 outside", "It is 5 outside"),
        ("温度是-5度", "温度是5度"),
        ("Add .5 litres", "Add 5 litres"),
        ("A balance of -$5", "A balance of $5"),
        ("r is -.5", "r is .5"),
        ("r is -.5", "r is -5"),
        ("1,500", "1.500"),
        ("1, 5", "1,5"),
        ("1 5", "15"),
        ("5% more", "5 more"),
        ("Take 1/2", "Take 1-2"),
        ("At 3:15", "At 3.15"),
        ("10² m", "102 m"),
        ("١٫٥", "١٥"),
        ("१.५ लाख", "१५ लाख"),
        ("a\n  b\n    c", "a\n    b\n  c"),
        ("if x:\n    y()\n    z()", "if x:\n    y()\nz()"),
    ],
)
def test_a_changed_number_or_indentation_is_never_a_copy(input, output):
    assert not is_copy(input, output)
    assert not is_copy("Long. " * 400 + input, "Long. " * 400 + output)


def test_a_tokenised_number_is_the_same_number():
    assert is_copy("Up 10 % , to - 1.5 in 1990 .", "up 10%, to -1.5 in １９９０")


@given(
    st.lists(
        st.tuples(st.sampled_from(["e\u0301 ", "a", "\u1100\u1161", ". ", "1"]), st.booleans())
    ),
    st.integers(495, 505),
    st.sampled_from(["", "b", "!"]),
)
def test_long_texts_are_compared_like_short_ones(pieces, length, ending):
    a = "x" * length * 2 + "".join(piece for piece, _ in pieces) * 60
    b = a[: length * 2] + "".join(p.upper() + "," * own for p, own in pieces) * 60 + ending
    assert is_copy(a, b) == (normalised(a) == normalised(b))


def test_fingerprints_that_databases_hold_still_match():
    """The values are those of 0.1.0."""
    assert fingerprint("She paid 1.5 million — “gladly”.") == "1721c2d39547a2b864b5"
    assert fingerprint("月亮，像船。\u200b") == "85ea8e6b051c65952b6c"


def test_the_script_gives_the_language():
    texts = ["月亮像船", "月は船のようだ", "달은 배 같다", "The moon"]
    assert list(map(language_of, texts)) == ["zh-Hans", "ja", "ko", "en"]


def test_a_middle_dot_does_not_make_chinese_japanese():
    assert language_of("马克・吐温像一条河") == "zh-Hans"
