import pytest

from generation.metrics.base import Undefined
from generation.metrics.results import Row
from generation.modelling.examples import Example
from metaphorum.errors import InputError
from tests.metrics.helpers import score_rows
from tests.nominal import toy


def _score(metric, texts, **options):
    rows = [Row(str(item), "a", 1, text) for item, text in enumerate(texts)]
    return score_rows(rows, [metric], {metric: options})


def test_meta_is_the_share_called_metaphors_and_a_blank_is_none(tmp_path):
    classifier = toy.train_tiny("cmc-classifier", tmp_path)[0]
    table = _score("meta", ["雨像流水。", "雨来了。", "", "雨像流水。"], model=classifier)
    assert table.columns["meta"] == [1, 0, 0, 1]
    assert table.by_system()["a"]["meta"] == 0.5
    assert "model:sha256-" in table.signatures["meta"]


def test_meta_reads_a_long_text_to_its_end_and_only_its_own_language(tmp_path):
    classifier = toy.train_tiny("cmc-classifier", tmp_path)[0]
    literal = "雨来了。" * 100
    texts = [literal, literal + "雨像流水。" * 100, "The rain is like a river."]
    english = Undefined("the text is in English, which the model was not trained on")
    assert _score("meta", texts, model=classifier).columns["meta"] == [0, 1, english]


def test_copied_finds_training_texts_and_their_sentences(tmp_path):
    seen = [
        Example("天黑了。月亮像小船，挂在天上。"),
        Example("It is cold", reference="It is like ice."),
    ]
    outputs = [
        "天黑了,月亮像小船,挂在天上",
        "月亮像小船，挂在天上！",
        "it is like ice",
        "月亮像小船。",
        "。",
    ]
    table = _score("copied", outputs, data=[toy.examples_file(tmp_path, "seen", seen)])
    assert table.columns["copied"] == [1, 1, 1, 0, 0]


@pytest.mark.parametrize(("metric", "remedy"), [("meta", "meta.model"), ("copied", "copied.data")])
def test_a_missing_option_is_named(metric, remedy):
    with pytest.raises(InputError, match=remedy):
        _score(metric, ["雨像流水。"])
