"""Words in every script. Expected values are worked by hand from the words that are marked."""

import pytest
import sacrebleu
from hypothesis import given, settings
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from generation.words import letter_runs, lower_words, split_to_fit, split_words
from tests.metrics.helpers import rows_for, score_rows, scores

# Five words each, of which only the last differs from the reference's.
SENTENCES = {
    "thai": ("", "ฉัน ชอบ กิน ข้าว มาก", "ร้อน"),
    "lao": ("", "ຂ້ອຍ ມັກ ແມວ ແລະ ໝາ", "ປາ"),
    "khmer": ("", "ខ្ញុំ មាន ឆ្មា និង ឆ្កែ", "ត្រី"),
    "japanese": ("", "私 は 毎日 コーヒー を", "と"),
    "hindi": (" ", "आज मुझे उसका दिल मिला", "मेला"),
    "polish": (" ", "on też może tam być", "był"),
    "arabic": (" ", "ذَهَبَ الوَلَدُ إِلَى بَيْتِ صَدِيقِهِ", "أَخِيهِ"),
    "persian": (" ", "من امروز یک کتاب می\u200cخواهم", "می\u200cخوانم"),
    "tamil": (" ", "நான் இன்று ஒரு புத்தகம் படித்தேன்", "படித்தான்"),
    "amharic": ("፡", "እኔ ዛሬ አንድ መጽሐፍ አነበብኩ", "ገዛሁ"),
}


@pytest.mark.parametrize("language", SENTENCES)
def test_one_word_of_five_differs(language):
    space, sentence, last = SENTENCES[language]
    words = sentence.split()
    pair = (space.join(words), space.join([*words[:4], last]))
    assert split_words(pair[0]) == words
    bleu = 100 * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25
    expected = {
        "bleu": bleu,
        "corpus_bleu": bleu,
        "ter": 20,
        "corpus_ter": 20,
        "rouge_1": 4 / 5,
        "rouge_2": 3 / 4,
        "rouge_l": 4 / 5,
        "meteor": 4 / 5 * (1 - 0.5 * (1 / 4) ** 3),
    }
    table = score_rows(rows_for([pair]), list(expected))
    assert table.by_system()["a"] == pytest.approx(expected)
    both = score_rows(rows_for([pair, pair[::-1]]), ["dist_1", "dist_2"])
    assert both.by_system()["a"] == {"dist_1": 6 / 10, "dist_2": 5 / 8}
    for signature in [*table.signatures.values(), *both.signatures.values()]:
        assert "|tok:" in signature and "|tok-unspaced:icu-" in signature


def test_words_that_differ_in_marks_or_letters_beyond_ascii_differ():
    pairs = [("दिल मिला", "दाल मेला"), ("być", "był"), ("schön", "schon"), ("cafe\u0301", "Café")]
    assert scores("rouge_1", pairs) == [0, 0, 0, 1]


def test_a_danda_is_no_part_of_the_last_word():
    assert scores("bleu", [("उसका दिल मिला।", "उसका दिल मिला ।")]) == [pytest.approx(100)]


def test_japanese_without_kana_is_split_as_its_reference_is():
    assert scores("rouge_1", [("東京", "東京の天気")]) == [pytest.approx(2 * 1 / (1 + 3))]


def test_german_words_are_not_matched_by_english_stems_or_synonyms():
    pair = ("Sie möchte heute die Autos kaufen", "Sie möchte heute die Auto verkaufen")
    assert scores("meteor", [pair]) == [pytest.approx(4 / 6 * (1 - 0.5 * (1 / 4) ** 3))]


WORDS = ["The", "cats", "running", "is", "n't", "don’t", "U.S.", "1,5", "a_b"]
ENGLISH = st.lists(st.sampled_from([*WORDS, *" \n\t-—“”.,!…£½😀"]), min_size=1).map("".join)


@settings(max_examples=60, deadline=None)
@given(ENGLISH, ENGLISH.filter(str.strip), st.booleans())
def test_english_equals_the_reference_packages(output, other, stem):
    names = ["bleu", "ter", "chrf", "rouge_1", "rouge_l"]
    found = score_rows(rows_for([(output, other)]), names, {"rouge": {"stem": stem}}).columns
    rouge = RougeScorer(["rouge1", "rougeL"], use_stemmer=stem).score(other, output)
    expected = [getattr(sacrebleu, f"sentence_{name}")(output, [other]).score for name in names[:3]]
    expected += [rouge["rouge1"].fmeasure, rouge["rougeL"].fmeasure]
    assert [found[name][0] for name in names] == expected


@given(st.text("ab .\nกี่。", max_size=200), st.integers(1, 40))
def test_parts_fit_and_lose_nothing(text, limit):
    parts = split_to_fit(text, lambda part: len(part) <= limit)
    assert "".join(parts) == text and all(len(part) <= limit for part in parts)


def test_a_text_is_parted_between_sentences():
    parts = split_to_fit("It rains a lot here. He left early.", lambda part: len(part) < 25)
    assert parts == ["It rains a lot here.", " He left early."]


def test_a_turkish_capital_is_the_same_word_in_lower_case():
    assert letter_runs("İstanbul") == lower_words("İstanbul") == ["istanbul"]
