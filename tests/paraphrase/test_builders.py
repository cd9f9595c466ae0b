import numpy as np
import pytest
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from generation.modelling.examples import Example, write_examples
from generation.pairs.framenet import Word, read_framenet
from generation.pairs.grammar import Slot
from generation.pairs.masking import MaskFiller
from generation.pairs.metanet_builder import MetaNetBuilder
from generation.pairs.options import MetaNetOptions, PoetryOptions
from generation.pairs.poetry_builder import PoetryBuilder
from generation.pairs.records import split_of, summarise
from generation.pairs.tagger import FrameTagger
from generation.wordlevel.model import WordModel, WordSettings
from metaphorum.errors import InputError
from tests.paraphrase import toy


def metanet_pairs(resources, **changes):
    builder = MetaNetBuilder(MetaNetOptions(**resources | changes))
    return {pair.literal: pair for pair in builder.build(builder.sentences)}


def test_metanet_pairs_hold_an_inflected_source_word(toy_resources):
    pairs = metanet_pairs(toy_resources)

    # "coast" takes no object in its example, so it is never a candidate.
    allowed = {
        "She leads the firm .": {"steers", "drives"},
        "She runs the company and its staff .": {"steers", "drives"},
        "They have led us well .": {"steered", "driven"},
        "He met the leaders .": {"pilots", "engines"},
        "She is a leader .": {"pilot"},
        "We appoint the judges .": {"steer", "drive"},
    }
    assert pairs.keys() == allowed.keys()
    for literal, pair in pairs.items():
        assert pair.metaphor_word in allowed[literal]
        assert pair.metaphor == literal.replace(pair.literal_word, pair.metaphor_word)
        assert (pair.target_domain, pair.source_domain) == ("Governing action", "Vehicular motion")


def test_a_short_build_prefers_the_targets_own_frame_to_its_neighbours(toy_resources):
    pairs = metanet_pairs(toy_resources, max_sentences=5)
    assert len(pairs) == 5
    assert "We appoint the judges ." not in pairs


def test_test_sentences_are_removed_from_either_side(toy_resources, tmp_path):
    test = [Example("she LEADS the firm."), Example("Other", reference="She is a pilot!")]
    write_examples(tmp_path / "test.jsonl", test)
    pairs = metanet_pairs(toy_resources, exclude=[str(tmp_path / "test.jsonl")])
    assert metanet_pairs(toy_resources).keys() - pairs.keys() == {
        "She leads the firm .",
        "She is a leader .",
    }


def test_words_that_fit_badly_give_no_pair(toy_resources):
    assert metanet_pairs(toy_resources, min_probability=0.5) == {}


def test_without_parents_the_toy_mapping_leads_nowhere(toy_resources):
    with pytest.raises(InputError, match="No MetaNet mapping"):
        metanet_pairs(toy_resources, follow_parents=False)


def test_scores_match_the_whole_model_in_one_pass(toy_resources):
    filler = MaskFiller(MetaNetOptions(**toy_resources), max_pieces=3)
    passes = []
    filler._model.register_forward_hook(lambda *arguments: passes.append(1))
    slots = [Slot("She leads the firm", 4, 9), Slot("led", 0, 3), Slot("[MASK] led", 7, 10)]
    scores = filler.score(slots, [["steers", "drives", "ox", "unlisted"], ["driven"], ["driven"]])

    tokenizer = AutoTokenizer.from_pretrained(toy_resources["model"])
    model = AutoModelForMaskedLM.from_pretrained(toy_resources["model"])

    def expected(text, position, piece):
        with torch.no_grad():
            logits = model(**tokenizer(text, return_tensors="pt")).logits[0, position]
        return logits.log_softmax(-1)[tokenizer.convert_tokens_to_ids(piece)].item()

    one, two = "She [MASK] the firm", "She [MASK] [MASK] the firm"
    first = {
        "steers": expected(one, 2, "steers"),
        "drives": expected(one, 2, "drives"),
        "ox": min(expected(two, 2, "o"), expected(two, 3, "##x")),
    }
    assert scores[0] == pytest.approx(first, abs=1e-5)
    assert scores[1] == pytest.approx({"driven": expected("[MASK]", 1, "driven")}, abs=1e-5)
    assert scores[2] == {}
    assert len(passes) == 1


def test_the_tagger_picks_the_sense_with_the_nearest_examples(tmp_path):
    def bag_of_words(texts):
        counts = np.array([[w in text for w in ("company", "fields", " ")] for text in texts])
        return counts / np.linalg.norm(counts, axis=1, keepdims=True)

    tagger = FrameTagger(read_framenet(toy.write_framenet(tmp_path)), bag_of_words)
    run, rain = Word("run", "v"), Word("rain", "v")
    verbs = [
        (Slot("I run over fields", 2, 5), run),
        (Slot("It rains", 3, 8), rain),
        (Slot("I run a company", 2, 5), run),
    ]
    assert tagger.tag(verbs) == ["Self_motion", "Weather", "Leadership"]


@pytest.fixture
def poetry_pairs(toy_resources, tmp_path, monkeypatch):
    """Builds with a classifier to which every verb but "leads" is metaphoric."""
    settings = WordSettings(task="metaphor", max_length=64)
    WordModel.start(toy_resources["model"], settings).save(tmp_path / "classifier")
    monkeypatch.setattr(
        WordModel,
        "predict",
        lambda self, lines, *_: [[float(word != "leads") for word in line] for line in lines],
    )
    lines = ["Sorrow drives the night,", "sorrow drives the night", "Morning leads the way", "Oh"]
    (tmp_path / "poem.txt").write_text("\n".join(lines))

    def build(**changes):
        options = toy.for_poetry(toy_resources) | {
            "data": [str(tmp_path / "poem.txt")],
            "classifier": str(tmp_path / "classifier"),
            "min_similarity": -1,
        }
        builder = PoetryBuilder(PoetryOptions(**options | changes))
        return builder.build(builder.sentences)

    return build


def test_a_metaphoric_verb_gives_way_to_a_literal_one(poetry_pairs):
    (pair,) = poetry_pairs()
    assert (pair.literal, pair.metaphor) == ("sorrow leads the night", "sorrow drives the night")
    assert (pair.target_domain, pair.source_domain) == ("Leadership", "Operate vehicle")


def test_the_new_verb_is_checked_unless_that_is_turned_off(poetry_pairs, monkeypatch):
    monkeypatch.setattr(WordModel, "predict", lambda _, lines, *a: [[1.0] * len(x) for x in lines])
    assert poetry_pairs() == []
    assert len(poetry_pairs(check_literal=False)) == 2


def test_a_rewrite_that_changes_the_meaning_is_dropped(poetry_pairs):
    assert poetry_pairs(min_similarity=1) == []


def test_the_split_depends_on_the_sentence_alone():
    splits = [split_of(f"Sentence {number} .", 0.2) for number in range(2000)]
    assert splits == [split_of(f"sentence {number}.", 0.2) for number in range(2000)]
    assert splits.count("valid") == pytest.approx(400, abs=60)


def test_table_1_counts_a_domain_once_however_it_is_spelled():
    pairs = [
        Example("a b c", fields={"target_domain": "Self motion", "source_domain": "Fire"}),
        Example("A b c .", fields={"target_frame": "SELF_MOTION", "source_frame": "FIRE"}),
        Example("d", fields={"target_domain": "Fire", "source_domain": "Self_motion"}),
        Example("e f"),
    ]
    expected = {"pairs": 4, "distinct_sentences": 3, "mappings": 2, "domains": 2, "mean_words": 2.5}
    assert summarise(pairs) == expected
