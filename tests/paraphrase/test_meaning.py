"""The MetaNet builder's choice of words that keep the meaning, with the real WordNet."""

import math

import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from generation.pairs.entailment import Entailment
from generation.pairs.framenet import FrameNet, Word
from generation.pairs.grammar import find_words
from generation.pairs.masking import MaskFiller
from generation.pairs.metanet_builder import MetaNetBuilder
from generation.pairs.options import MetaNetOptions
from generation.pairs.senses import Senses
from metaphorum.errors import InputError
from tests.paraphrase import toy

OWN, OTHER = "They comprehend the plan .", "If we comprehend the game , we squeeze the ball ."
EXAMPLES = {
    "Grasp": {
        "comprehend.v": ["They [comprehend] the plan ."],
        "grasp.v": ["They [grasp] the idea ."],
    },
    "Manipulation": {
        "grasp.v": ["They [grasp] the rope ."],
        "squeeze.v": ["If we comprehend the game , we [squeeze] the ball ."],
    },
}
# Only its words lead from Understanding to a FrameNet frame.
MAPPING = """
m:UNDERSTANDING_IS_GRASPING s:hasTargetFrame f:Understanding ; s:hasSourceFrame f:Holding .
f:Understanding box:hasLexUnit lu:comprehend.v .
f:Holding skos:closeMatch fn:Manipulation .
"""


@pytest.fixture
def resources(toy_resources, wordnet, tmp_path_factory):
    folder = tmp_path_factory.mktemp("meaning")
    (folder / "metanetdata.ttl").write_text(toy.METANET + MAPPING)
    return toy_resources | {
        "framenet": str(toy.write_framenet(folder / "framenet", EXAMPLES)),
        "metanet": str(folder),
        "check_meaning": True,
        "entailment_model": toy.write_judge(toy_resources["model"], folder / "judge"),
        "min_entailment": 0,
    }


def swaps(resources, **changes):
    builder = MetaNetBuilder(MetaNetOptions(**resources | changes))
    return {pair.literal: pair.metaphor_word for pair in builder.build(builder.sentences)}


def test_the_new_word_means_the_same_and_the_old_one_is_found_in_any_sentence(resources):
    assert swaps(resources) == {OWN: "grasp", OTHER: "grasp"}


def test_without_the_check_any_source_word_will_do(resources):
    assert swaps(resources, check_meaning=False) == {
        OWN: "squeeze",
        "They grasp the idea .": "squeeze",
    }


def test_sides_that_do_not_entail_each_other_give_no_pair(resources):
    assert swaps(resources, min_entailment=0.9) == {}


@pytest.mark.parametrize(
    ("alone", "in_repeat", "kept"),
    [(0.2, 0.2, {OWN, OTHER}), (0.2, 0.05, {OWN}), (0.001, 0.2, set()), (0.2, 0.001, set())],
)
def test_a_word_must_be_likely_twice_and_more_so_if_the_frame_is_guessed(
    resources, monkeypatch, alone, in_repeat, kept
):
    chances = {OWN: alone, OTHER: alone, f"{OWN} {OWN}": in_repeat, f"{OTHER} {OTHER}": in_repeat}

    def score(self, slots, candidates):
        assert all(slot.start == slot.text.rindex("comprehend") for slot in slots)
        return [
            dict.fromkeys(forms, math.log(chances[slot.text]))
            for slot, forms in zip(slots, candidates, strict=True)
        ]

    monkeypatch.setattr(MaskFiller, "score", score)
    assert swaps(resources, min_probability=0.01).keys() == kept


@pytest.mark.parametrize(
    ("frame", "pos", "in_doubt", "wanted", "unwanted"),
    [
        ("comprehend understand", "v", True, {"grasp"}, {"understand", "squeeze"}),
        ("help assist aid", "v", False, {"support"}, {"assist"}),
        ("help assist aid", "v", True, set(), {"support"}),
        ("chief leader boss", "n", False, {"head"}, {"leader", "someone"}),
        ("downcast dejected depressed", "a", False, {"low"}, {"dejected"}),
        ("blorf", "v", False, set(), {"grasp"}),
    ],
)
def test_substitutes_are_images_and_not_plain_synonyms(
    wordnet, frame, pos, in_doubt, wanted, unwanted
):
    words = [Word(lemma, pos) for lemma in frame.split()]
    senses = Senses(FrameNet({"Frame": frozenset(words)}, {}, []))
    found = {word.lemma for word in senses.substitutes(words[0], "Frame", in_doubt)}
    assert found & (wanted | unwanted) == wanted


def test_a_word_is_found_only_as_its_own_part_of_speech():
    texts = ["They increased the tax .", "An increase in tax .", "Price increase fears", "Increase"]
    found = find_words(texts, [Word("increase", "v"), Word("increase", "n")])
    assert [(slot.text, word.pos) for slot, word in found] == [(texts[0], "v"), (texts[1], "n")]


def test_a_missing_wordnet_names_both_remedies(resources, monkeypatch, tmp_path):
    monkeypatch.setenv("WNSEARCHDIR", str(tmp_path))
    with pytest.raises(InputError, match=r"nltk\.downloader wordnet.*check_meaning"):
        swaps(resources)


def test_each_side_must_entail_the_other(resources, tmp_path):
    tokenizer = AutoTokenizer.from_pretrained(resources["entailment_model"])
    model = AutoModelForSequenceClassification.from_pretrained(resources["entailment_model"])
    # At their usual size, random weights give every text almost the same score.
    for weight in model.parameters():
        torch.nn.init.normal_(weight, std=0.5)
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)

    def equivalent(pairs, least):
        changes = {"entailment_model": str(tmp_path), "min_entailment": least}
        options = MetaNetOptions(**resources | changes)
        return Entailment(options).equivalent(pairs)

    a, b = "She leads", "She steers the firm"
    low, high = sorted(
        model(**tokenizer(*sides, return_tensors="pt")).logits.softmax(-1)[0, 2].item()
        for sides in ((a, b), (b, a))
    )
    too_long = ("firm " * 200, "firm " * 200)
    assert equivalent([(a, b), (b, a), too_long], low * 0.99) == {(a, b), (b, a)}
    assert equivalent([(a, b), (b, a)], (low + high) / 2) == set()


def test_a_model_that_knows_no_entailment_is_refused(resources):
    with pytest.raises(InputError, match="has no label “entailment”"):
        swaps(resources, entailment_model=resources["model"])
