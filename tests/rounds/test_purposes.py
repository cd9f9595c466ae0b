"""A new round follows from what the user wants to learn, and from the data."""

import pytest

from annotation.rounds.forms.drafts import NewRoundForm
from annotation.rounds.models import Round
from metaphorum.corpora.models import Item, Output
from metaphorum.errors import InputError

NEW = "/p/study/new-round/"


def test_a_purpose_that_the_data_cannot_serve_says_why(make_dataset, client_of, manager):
    client = client_of(manager)
    apart = make_dataset(2, {"a": ["One."], "b": ["Eins.", "Zwei."]}, name="apart")
    Output.objects.filter(system__dataset=apart, text="Eins.").delete()
    make_dataset(2, name="bare")
    make_dataset(2, ["a"], name="single")
    for dataset, preset, why in (
        ("bare", "quality-1-5", "has texts, but no system"),
        ("single", "preference", "the dataset has one system"),
        ("apart", "preference", "No input has outputs from two systems"),
    ):
        assert why in client.get(NEW, {"dataset": dataset}).text
        refused = client.post(f"{NEW}?dataset={dataset}", {"preset": preset})
        assert why in refused.context["form"].errors["preset"][0]
    assert not Round.objects.exists()


def test_labels_are_the_datasets_or_else_asked_for(make_dataset, make_round, client_of, manager):
    dataset, client = make_dataset(3), client_of(manager)
    assert "at least two labels" in client.post(NEW, {"preset": "labels"}).text
    with pytest.raises(InputError, match="takes its options from"):
        make_round(dataset=dataset, preset="labels")
    client.post(NEW, {"preset": "labels", "labels": "spam, ham，other, spam"})
    typed = Round.objects.get(name="test-labels")
    assert typed.protocol.question("label").options == ["spam", "ham", "other"]

    Item.objects.update(label="yes, surely")
    Item.objects.filter(key="1").update(label="no")
    client.post(
        NEW, {"preset": "labels", "labels": NewRoundForm(dataset=dataset)["labels"].value()}
    )
    for round in (
        Round.objects.get(name="test-labels-2"),
        make_round(dataset=dataset, preset="labels"),
    ):
        assert round.protocol.question("label").options == ["no", "yes, surely"]


def test_a_comparison_of_many_systems_code_samples_pairs(make_dataset, client_of, manager):
    make_dataset(1, {name: [f"def {name}():\n    return 1"] for name in "abcdef"})
    client_of(manager).post(NEW, {"preset": "preference", "systems": list("abcdef")})
    protocol = Round.objects.get(name="test-comparison").protocol
    assert (protocol.lineup.pairs_per_item, protocol.display.output) == (6, "code")


def test_questions_are_in_the_language_of_the_judged_texts(make_dataset):
    form = NewRoundForm(dataset=make_dataset(["The moon."], {"a": ["月亮。"], "b": ["月。"]}))
    presets = [preset for _purpose, preset, _obstacle in form.purposes()]
    assert presets == ["quality-1-5-zh", "preference-zh", "errors-zh", "labels"]
