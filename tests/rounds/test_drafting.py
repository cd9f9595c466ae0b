import pytest

from annotation.protocol.presets import load_preset, preset_names
from annotation.rounds.drafting import create_round, edit_draft, read_round_file
from annotation.rounds.launching.size import round_size
from annotation.rounds.lifecycle import launch_round
from annotation.rounds.models import Round, SampledOutput, Unit
from metaphorum.corpora.models import Item
from metaphorum.corpora.writing import writing_to
from metaphorum.errors import InputError
from metaphorum.tables.records import ItemRecord

SCALE = {"name": "q", "type": "scale", "prompt": "How?", "min": 1, "max": 4}


@pytest.mark.parametrize("preset", preset_names())
def test_every_preset_launches_with_guidelines(make_round, preset):
    items = [ItemRecord(key, f"Item {key}.", f"Reference {key}.", label=key) for key in "123"]
    round = make_round(
        items, ["a", "b"] if "lineup" in load_preset(preset) else ["a"], preset=preset
    )
    assert round_size(round).units == (1 if preset == "novelty-best-worst" else 3)
    assert round.guidelines.get().text


def test_keys_in_the_file_override_the_preset(make_round):
    round = make_round(3, ["a"], preset="paraphrase-1-4", annotators_per_unit=2)
    assert [len(screen) for screen in round.protocol.screens] == [1, 1, 1]
    assert round_size(round).places == 3 * 3 * 2


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"anotators_per_unit": 3}, "anotators_per_unit"),
        ({"systems": ["missing"]}, "no system “missing”. Its systems: a"),
        ({"preset": "other"}, "cmc-labelling"),
        ({"questions": [SCALE, SCALE]}, "two questions are named 'q'"),
        ({"questions": [SCALE | {"min": 4}]}, "min must be below max"),
        ({"questions": [SCALE | {"type": "stars"}]}, "slider"),
        ({"questions": [SCALE | {"ask_if": {"question": "x", "answers": [1]}}]}, "comes before"),
        ({"planned_pairs": [["a", "b"]]}, "two rated systems"),
        ({"title": "\0"}, "NUL"),
    ],
)
def test_bad_settings_name_their_cause_and_leave_no_round(project, make_dataset, settings, cause):
    make_dataset(2, ["a"])
    settings = {"questions": [SCALE]} | settings
    with pytest.raises(InputError, match=cause):
        create_round(project=project, name="r", dataset="test", settings=settings)
    assert not Round.objects.exists()


def test_a_round_file_may_be_saved_by_notepad():
    assert read_round_file('\ufefftitle = "比喻"\r\n'.encode()) == {"title": "比喻"}
    with pytest.raises(InputError, match="line 2"):
        read_round_file(b"a = 1\nb = \n")
    with pytest.raises(InputError, match="1 MB"):
        read_round_file(b"#" * 2**21)


def test_launch_freezes_the_draft(make_round):
    round = make_round(3, ["a"], launch=False)
    edit_draft(round=round, changes={"annotators_per_unit": 7})
    planned = round_size(round)
    launch_round(round=round)
    assert round_size(round) == planned
    assert planned.places == 21
    with pytest.raises(InputError, match="frozen"):
        edit_draft(round=round, changes={"annotators_per_unit": 1})


@pytest.mark.parametrize("settings", [{}, {"preset": "quality-1-5"}, {"preset": "quality-1-5-zh"}])
def test_by_default_every_output_is_rated_as_written(make_round, settings):
    outputs = {"a": ["Let's eat, Grandma!", "if x:\n    y ()"], "b": ["oui !", "if x:\ny ()"]}
    round = make_round(["lets eat grandma", "Code ,  please"], outputs, **settings)
    assert set(Unit.objects.of(round).values_list("input", "output")) == {
        pair
        for texts in outputs.values()
        for pair in zip(["lets eat grandma", "Code ,  please"], texts, strict=True)
    }


def test_equal_texts_share_a_unit_and_copies_are_marked_but_not_rated(make_round):
    outputs = {"a": ["It flew .", "she left"], "b": ["It flew.", "She fled."]}
    round = make_round(["It went.", "She left."], outputs, detokenise=True, rate_copies=False)
    sampled = SampledOutput.objects.of(round).values_list("system", "unit__output", "is_copy")
    assert set(sampled) == {
        ("a", "It flew.", False),
        ("b", "It flew.", False),
        ("a", None, True),
        ("b", "She fled.", False),
    }
    assert Unit.objects.of(round).count() == 2


def test_the_seed_decides_the_sample_of_items(make_dataset, make_round):
    dataset = make_dataset(40)

    def sample(name, seed):
        round = make_round(name=name, dataset=dataset, seed=seed, sample_items=10)
        return set(Unit.objects.of(round).values_list("item_key", flat=True))

    first = sample("first", 1)
    assert len(first) == 10
    assert first == sample("again", 1) != sample("other", 2)


def test_ranked_outputs_are_the_best_or_drawn_at_random(project, make_dataset, make_round):
    dataset = make_dataset(10)
    with writing_to(project, dataset.name) as writer:
        system = writer.system("beam").pk
        ids = list(Item.objects.values_list("id", flat=True))
        writer.add_outputs((system, id, n, f"Try {n}.") for id in ids for n in range(1, 7))

    def ranks(pick):
        round = make_round(name=pick, dataset=dataset, outputs_per_item=2, pick_outputs=pick)
        return list(SampledOutput.objects.of(round).values_list("rank", flat=True))

    assert sorted(ranks("best")) == [1] * 10 + [2] * 10
    drawn = ranks("random")
    assert len(drawn) == 20
    assert len(set(drawn)) > 3


def test_a_field_to_show_must_be_one_that_an_item_has(make_round):
    items = [ItemRecord("1", "One."), ItemRecord("2", "Two.", fields={"context": "Before."})]
    round = make_round(items, show_fields=["context", "reference"], launch=False)
    with pytest.raises(InputError, match=r"“Context” to show\. Their fields: “context”, “ref"):
        edit_draft(round=round, changes={"show_fields": ["Context"]})


@pytest.mark.parametrize("value", [b"[" * 5000, b"9" * 5000], ids=["nested", "long"])
def test_a_round_file_that_overwhelms_the_parser_is_refused(value):
    with pytest.raises(InputError, match="not valid TOML"):
        read_round_file(b"seed = " + value)
