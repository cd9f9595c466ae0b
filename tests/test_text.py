import csv
import re

import pytest

from metaphorum.text import detokenise, fingerprint, is_copy, language_of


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
        ("One line \n another", "One line\nanother"),
    ],
)
def test_detokenising(tokenised, shown):
    assert detokenise(tokenised) == shown
    assert detokenise(shown) == shown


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


def test_the_script_gives_the_language():
    texts = ["月亮像船", "月は船のようだ", "달은 배 같다", "The moon"]
    assert list(map(language_of, texts)) == ["zh-Hans", "ja", "ko", "en"]


def test_a_middle_dot_does_not_make_chinese_japanese():
    assert language_of("马克・吐温像一条河") == "zh-Hans"
