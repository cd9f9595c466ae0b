"""From marked words to a tagger, and from the tagger to pre-filled words."""

import random
import re

import pytest

from annotation.rounds.lifecycle import launch_round
from annotation.rounds.models import Unit
from annotation.rounds.prefills import prefilled, targets_of
from annotation.rounds.spans import prefill_records, settle_spans
from annotation.rounds.training_sets import parse_selection, publish_training_set
from generation.generators import get_generator
from generation.runs.checkpoints import start_training
from generation.wordlevel.spans import placed_words, spans_of, tagged_words
from metaphorum.corpora.models import Item
from metaphorum.jobs.models import Job
from metaphorum.tables.marks import Span
from tests.jobs.inline import run_job
from tests.tiny_models import tiny_bert

METAPHORS = ["devoured", "drowned", "grasped"]
WORDS = [*METAPHORS, "she", "the", "book", "read", "idea", "with", "water"]


def sentences(count, seed):
    chance = random.Random(seed)
    return [" ".join(chance.choices(WORDS, k=chance.randint(4, 8))) for _each in range(count)]


def places(text, words):
    return [list(found.span()) for found in re.finditer("|".join(words), text)]


def test_a_word_marking_round_trains_the_tagger_that_prefills_a_second_round(
    project, make_round, mark, cli, api_of, client_of, manager, tmp_path
):
    first = make_round(sentences(70, 0), name="first", preset="metaphor-words")
    # Each of the three errs in a way of their own, so only the majority is right.
    for words in ([*METAPHORS, "book"], [*METAPHORS, "water"], METAPHORS[:2]):
        mark(first, lambda text, words=words: places(text, words))
    cli("round", "dataset", "study/first", "marked", "--test-share", "0.2")
    options = get_generator("metaphor-words").train_options(
        model=tiny_bert(tmp_path / "encoder", " ".join(WORDS)),
        data=["marked", "marked-test"],
        epochs=10,
        learning_rate=5e-3,
        max_length=16,
        held_out=0.15,
    )
    tagger = start_training(
        project=project, name="tagger", generator="metaphor-words", options=options, operator=True
    )
    run_job(tagger.job)
    tagger.refresh_from_db()
    assert tagger.manifest["results"]["test_f1"] == 1

    second = make_round(sentences(12, 1), name="second", preset="metaphor-words", launch=False)
    assert "checkpoint:tagger" in client_of(manager).get("/p/study/rounds/second/prefill/").text
    started = api_of(manager).post(
        "/api/v1/projects/study/rounds/second/prefill/tagger/",
        {"model": "tagger"},
        content_type="application/json",
    )
    run_job(Job.objects.get(pk=started.json()["id"]))
    from_api = set(second.prefills.values_list("digest", "value"))
    cli("round", "prefill", "study/second", "--clear")
    cli("round", "prefill", "study/second", "--model", "tagger", "--detach")
    run_job(Job.objects.latest("id"))
    assert set(second.prefills.values_list("digest", "value")) == from_api
    launch_round(round=second)
    for target in targets_of(second):
        spans = prefilled(second, second.protocol.questions, target.shown).get("metaphor", [])
        assert [list(span[:2]) for span in spans] == places(target.shown.text, METAPHORS)
    mark(second, lambda text: places(text, METAPHORS[:2]))
    record, text = prefill_records(second)["metaphor"], " ".join(sentences(12, 1))
    assert (record.sources, record.texts, record.added) == (("the tagger tagger",), 12, 0)
    assert (record.kept, record.removed) == (
        len(places(text, METAPHORS[:2])),
        text.count("grasped"),
    )


def test_the_dataset_has_settled_spans_clean_texts_and_only_the_chosen_categories(make_round, mark):
    question = {"name": "q", "type": "spans", "prompt": "Mark.", "categories": ["new", "old"]}
    texts = ["Time flies fast.", "Plain words.", "Prices climb."]
    round = make_round(texts, questions=[question], annotators_per_unit=2)
    both = [[0, 4, "old"], [5, 10, "new"]]
    mark(round, lambda text: {texts[0]: both, texts[2]: [[7, 12, "new"]]}.get(text, []))
    mark(round, lambda text: {texts[0]: both}.get(text, []))

    def dataset(name, **selection):
        (made,) = publish_training_set(round=round, name=name, selection=parse_selection(selection))
        return {i.text: (i.label, i.fields["spans"]) for i in Item.objects.filter(dataset=made)}

    clean = ("unmarked", "[]")
    assert dataset("new", labels=["new"]) == {
        texts[0]: ("marked", '[[5,10,"new"]]'),
        texts[1]: clean,
        texts[2]: clean,
    }
    assert dataset("sure", min_confidence=1).keys() == set(texts[:2])
    key = next(unit.key for unit in Unit.objects.of(round) if unit.input == texts[2])
    settle_spans(round=round, unit_key=key, spans=[[0, 6, "old"]])
    assert dataset("settled", min_confidence=1)[texts[2]] == ("marked", '[[0,6,"old"]]')


@pytest.mark.parametrize(
    "text",
    ["Cafe\u0301 don’t 😀 fly, café", "时间是 河", "مَرْحَبًا، بِكُمْ", "한국어 a\u200bb", "ภาษาไทย"],
)
def test_the_taggers_words_are_found_in_the_text_as_it_is_written(text):
    placed = placed_words(text)
    assert "".join(text[at.start : at.stop] for _word, at in placed) == re.sub(
        "[ \u200b]", "", text
    )


def test_spans_become_values_of_words_and_back():
    text = "Cafe\u0301 lights danced, 河水"
    words, values = tagged_words(text, [Span(8, 23)])
    assert (words[:2], values) == (["Café", "lights"], [0, 1, 1, 0, 1, 1])
    assert spans_of(placed_words(text), values) == [Span(6, 12), Span(13, 19), Span(21, 23)]
