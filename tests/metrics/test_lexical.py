"""Metrics that need no model, against their libraries and against cases worked by hand."""

import pytest
import sacrebleu
from rouge_score.rouge_scorer import RougeScorer

from generation.metrics.base import Undefined
from generation.metrics.results import Row
from generation.words import split_words
from metaphorum.errors import InputError
from tests.metrics.helpers import CHINESE, PAIRS, rows_for, score_rows, scores


@pytest.mark.parametrize("name", ["bleu", "chrf", "ter"])
def test_equals_sacrebleu(name):
    pairs = [*PAIRS, ("", "An empty output.")]
    sentence, corpus = (getattr(sacrebleu, f"{level}_{name}") for level in ("sentence", "corpus"))
    assert scores(name, pairs) == [sentence(output, [other]).score for output, other in pairs]
    outputs, others = zip(*pairs, strict=True)
    found = score_rows(rows_for(pairs), [f"corpus_{name}"]).by_system()["a"]
    assert found == {f"corpus_{name}": corpus(outputs, [others]).score}


@pytest.mark.parametrize("stem", [False, True])
@pytest.mark.parametrize("variant", ["1", "2", "L"])
def test_equals_rouge_score(variant, stem):
    library = RougeScorer([f"rouge{variant}"], use_stemmer=stem)
    expected = [library.score(other, output)[f"rouge{variant}"].fmeasure for output, other in PAIRS]
    assert scores(f"rouge_{variant.lower()}", PAIRS, stem=stem) == expected


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        # Of 8 tokens 5 match, as do 3 of 7 bigrams, 2 of 6 trigrams and 1 of 5 four-grams.
        ("bleu", 100 * (5 / 8 * 3 / 7 * 2 / 6 * 1 / 5) ** 0.25),
        ("ter", 100 * 3 / 8),
        ("rouge_1", 4 / 7),
        ("rouge_2", 3 / 6),
    ],
)
def test_chinese_is_compared_by_character_even_among_english(name, expected):
    assert scores(name, [CHINESE, *PAIRS])[0] == pytest.approx(expected)


def test_meteor_compares_chinese_by_character_even_among_english(wordnet):
    expected = 5 / 8 * (1 - 0.5 * (2 / 5) ** 3)
    assert scores("meteor", [CHINESE, *PAIRS])[0] == pytest.approx(expected)


def test_meteor_matches_stems_and_synonyms(wordnet):
    pair = ("the car stops", "the auto stopped")
    assert scores("meteor", [pair]) == pytest.approx([1 - 0.5 * (1 / 3) ** 3])
    assert scores("meteor", [pair], synonyms=False) == pytest.approx([2 / 3 * (1 - 0.5)])


def test_missing_wordnet_says_how_to_get_it(monkeypatch, tmp_path):
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))
    with pytest.raises(InputError, match=r"nltk\.downloader wordnet"):
        scores("meteor", PAIRS)
    assert scores("meteor", [CHINESE])[0] > 0


def test_words_are_split_as_in_vua():
    expected = ["Bob", "'s", "well-off", ",", "is", "n't", "he", "?", "1,000.5", "月", "亮", "café"]
    assert split_words("Bob’s well-off, isn't he? 1,000.5月亮cafe\u0301") == expected


def system_rows(**systems):
    return [Row(str(n), name, 1, t) for name, texts in systems.items() for n, t in enumerate(texts)]


def test_dist_counts_words_and_never_pairs_across_outputs():
    rows = system_rows(en=["The cat, the cat.", "A cat"], zh=["月亮月亮。", "月 光"])
    table = score_rows(rows, ["dist_1", "dist_2"])
    assert table.by_system() == {
        "en": {"dist_1": 3 / 6, "dist_2": 3 / 4},
        "zh": {"dist_1": 3 / 6, "dist_2": 3 / 4},
    }
    assert "size:2|tok:lowercase-words|tok-chinese:characters" in table.signatures["dist_1"]
    by_word = score_rows(rows, ["dist_1"], {"dist": {"chinese": "words"}})
    assert by_word.by_system()["zh"]["dist_1"] == 3 / 4


def test_dist_does_not_punish_the_larger_system():
    rows = system_rows(small=["same words"] * 2, large=["same words"] * 50)
    assert score_rows(rows, ["dist_1"]).corpus["dist_1"] == {"small": 0.5, "large": 0.5}
    assert score_rows(rows, ["dist_1"], {"dist": {"size": 10}}).corpus["dist_1"] == {
        "small": Undefined("the system has fewer than 10 outputs"),
        "large": pytest.approx(0.1),
    }


def test_dist_ignores_the_order_of_rows():
    rows = system_rows(a=["x y"] * 3, b=[f"w{n % 4} w{n % 3}" for n in range(20)])
    assert score_rows(rows, ["dist_2"]).corpus == score_rows(rows[::-1], ["dist_2"]).corpus


@pytest.fixture
def norms(tmp_path):
    path = tmp_path / "norms.tsv"
    path.write_text("Word\tConc.M\nstone\t5\nidea\t1.5\nsink\t3.5\nnull\t2\n月亮\t5\n", "utf-8")
    return str(path)


def test_abstractness_reverses_concreteness_and_finds_lemmas(norms):
    texts = ["Ideas sank; the stone!", "null", "月亮像玉盘", "Unknown words."]
    unknown = Undefined("no word of the output is in the norms")
    # On a scale of 1 to 5: idea 4.5, sink 2.5, stone 1.
    mean, sd = (scores(f"abstractness_{name}", texts, norms=norms) for name in ("mean", "sd"))
    assert mean == [pytest.approx(8 / 3), 4, 1, unknown]
    assert sd == [pytest.approx((27.5 / 3 - 64 / 9) ** 0.5), 0, 0, unknown]
    assert scores("abstractness_mean", ["stone"], norms=norms, high_means="abstract") == [5]


@pytest.mark.parametrize(("column", "expected"), [("Abstractness", 5), ("concreteness", 1)])
def test_the_columns_name_says_whether_it_is_reversed(tmp_path, column, expected):
    (norms := tmp_path / "norms.csv").write_text(f"word,{column}\nword,5\nother,1\n")
    assert scores("abstractness_mean", ["word"], norms=str(norms)) == [expected]


@pytest.mark.parametrize("column", ["rating", "AbstConc"])
def test_a_column_whose_name_gives_no_direction_needs_one(tmp_path, column):
    (norms := tmp_path / "norms.csv").write_text(f"word,{column}\nword,5\nother,1\n")
    options = {"norms": str(norms), "score_column": column}
    with pytest.raises(InputError, match="high_means to concrete or abstract"):
        scores("abstractness_mean", ["word"], **options)
    assert scores("abstractness_mean", ["word"], **options, high_means="concrete") == [1]


def test_brysbaerts_norms_are_read_as_published(shared_data):
    [file] = (shared_data / "metaphor" / "concreteness_brysbaert").glob("*.gz")
    assert scores("abstractness_mean", ["roadsweeper"], norms=str(file)) == [pytest.approx(1.15)]


def test_faulty_norms_are_explained(norms):
    for options, message in [
        ({}, "Brysbaert"),
        ({"norms": "absent.csv"}, "no norms file"),
        ({"norms": norms, "score_column": "x"}, "which has: Word, Conc.M"),
        ({"norms": norms, "score_column": "Word"}, "no numbers"),
    ]:
        with pytest.raises(InputError, match=message):
            scores("abstractness_sd", ["stone"], **options)
