"""A model scores only the languages that it knows."""

import shutil
from itertools import chain

import pytest

from generation.languages import LanguageMix
from generation.metrics.base import Undefined
from generation.metrics.catalogue import get_metric, make_plan
from generation.metrics.identity import card_languages, model_identity
from generation.metrics.results import Row
from metaphorum.errors import InputError
from tests.metrics.helpers import rows_for, score_rows, scores
from tests.tiny_models import tiny_bert

TEXTS = {
    "en": ["It pours.", "Time flies.", "OK", "α = 0.5", "```\nder die das und\n```", "42"],
    "de": ["Der Hund schläft.", "Ich bin müde", "Hand", "Berlin"],
    "pl": ["To jest kot.", "Nie wiem, co robić.", "tak"],
    "ru": ["Кошка спит на окне.", "Завтра будет дождь."],
    "th": ["ฉันชอบกินข้าว", "วันนี้ฝนตกหนัก"],
    "lo": ["ຂ້ອຍມັກກິນເຂົ້າ", "ມື້ນີ້ຝົນຕົກ"],
    "ja": ["私は学生です。", "今日は雨が降っています。", "東京"],
    "zh": ["月亮像一个玉盘。", "雨来了。", "我用 Python 写了一个程序。"],
}


def unread(language, text="text"):
    return Undefined(f"the {text} is in {language}, which the model was not trained on")


@pytest.mark.parametrize("code", TEXTS)
def test_a_short_text_is_judged_in_its_company(code):
    mix = LanguageMix(TEXTS[code])
    assert {mix.main, *map(mix.of, TEXTS[code])} == {code}


@pytest.mark.parametrize("code", TEXTS)
def test_a_stray_sentence_among_english_is_found(code):
    assert LanguageMix([*TEXTS["en"], TEXTS[code][0]]).of(TEXTS[code][0]) == code


def test_a_stated_language_settles_doubts_but_not_another_script():
    mix = LanguageMix([], "nl")
    assert [mix.of(text) for text in ("Time flies.", "Ich bin müde", "ฉันชอบกินข้าว")] == [
        "nl",
        "nl",
        "th",
    ]


def test_a_language_is_given_by_its_code():
    assert [make_plan(["bleu"], language=tag).language for tag in ("zh-Hans", "deu")] == [
        "zh",
        "de",
    ]
    with pytest.raises(InputError, match="'German' is not a language code"):
        make_plan(["bleu"], language="German")
    with pytest.raises(InputError, match="'xx' is not a language code"):
        make_plan(["sbert"], {"sbert": {"languages": ["de, xx"]}})


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """Stand-ins for the English default and the multilingual one."""
    folder, texts = tmp_path_factory.mktemp("models"), chain(*TEXTS.values())
    return tiny_bert(folder / "english"), tiny_bert(folder / "many", " ".join(texts))


@pytest.fixture(params=["sbert", "moverscore"])
def metric(request, models, monkeypatch):
    defaults = get_metric(request.param).scorer.defaults
    monkeypatch.setitem(defaults, "en", models[0])
    monkeypatch.setitem(defaults, list(defaults)[-1], models[1])
    return request.param


@pytest.mark.parametrize("code", ["en", "de", "pl", "ru", "th"])
def test_the_default_model_follows_the_language(metric, models, code):
    table = score_rows(rows_for([TEXTS[code][:2]]), [metric])
    assert f"model:{model_identity(models[code != 'en'])}|" in table.signatures[metric]
    assert f"|language:auto-{code}|" in table.signatures[metric]
    assert table.columns[metric][0] < 1


def test_an_input_in_another_language_needs_the_multilingual_model(metric, models):
    rows = [Row("1", "a", 1, "The dog sleeps.", "Der Hund schläft.", "The dog is asleep.")]
    signatures = score_rows(rows, [metric, f"{metric}_input"]).signatures.values()
    assert all(model_identity(m) in found for m, found in zip(models, signatures, strict=True))


@pytest.mark.parametrize(
    ("name", "code", "language"),
    [("sbert", "lo", "Lao"), ("moverscore", "lo", "Lao"), ("perplexity", "de", "German")],
)
def test_with_no_default_that_fits_every_score_is_blank(name, code, language):
    table = score_rows(rows_for([TEXTS[code][:2], ("", TEXTS[code][0])]), [name])
    assert isinstance(table.by_system()["a"][name], Undefined)
    assert f"left blank, as no default model knows {language}" in " ".join(table.notes())
    assert "|model:none|" in table.signatures[name]


def test_a_named_model_reads_what_its_card_lists_unless_told_otherwise(models, tmp_path):
    folder = shutil.copytree(models[1], tmp_path / "model")
    (folder / "README.md").write_text("---\nlanguage: en\n---\n")
    pairs = [TEXTS["de"][:2], ("The dog is asleep.", "Der Hund schläft.")]
    found = scores("sbert", pairs, model=str(folder))
    assert found == [unread("German"), unread("German", "reference")]
    assert max(scores("sbert", pairs, model=str(folder), languages=["de,en"])) < 1


@pytest.mark.parametrize(
    ("card", "expected"),
    [
        ("language: [multilingual, no, de]\nlanguage_bcp47: [zh-cn]", ["de", "no", "zh"]),
        ("language: [multilingual, en]", []),
        ("license: mit", []),
        ("language: [", []),
    ],
)
def test_cards(tmp_path, card, expected):
    (tmp_path / "README.md").write_text(f"---\n{card}\n---\n")
    assert card_languages(str(tmp_path)) == expected


@pytest.mark.parametrize("name", ["sbert", "moverscore"])
def test_a_model_without_a_card_does_not_score_what_its_vocabulary_lacks(models, name):
    blank = Undefined("much of the text is outside the model's vocabulary")
    assert scores(name, [TEXTS["th"], ("😀", "😡")], model=models[0]) == [blank, blank]


def test_english_norms_do_not_rate_german(tmp_path):
    (norms := tmp_path / "norms.csv").write_text("word,concreteness\ndie,3\nthought,1\nwater,5\n")
    found = scores("abstractness_mean", ["Ich sehe die Kühe auf der Wiese."], norms=str(norms))
    assert found == [unread("German")]
