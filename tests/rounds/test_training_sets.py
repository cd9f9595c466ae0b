from collections import Counter

import pytest

from annotation.rounds.training_sets import parse_selection, publish_training_set
from metaphorum.corpora.models import Dataset, Item
from metaphorum.errors import InputError


def publish(round, name="set", **selection):
    made = publish_training_set(round=round, name=name, selection=parse_selection(selection))
    return [dict(Item.objects.filter(dataset=d).values_list("text", "label")) for d in made]


def test_ties_doubts_and_repeated_texts_are_filtered(labelled):
    votes = {"Sure.": "mmm", "sure": "mmm", "Doubt.": "mll", "Tie.": "ml-", "Short.": "ll-"}
    round = labelled(votes | {"Clash.": "mmm", "clash": "lll"})
    (all_complete,) = publish(round)
    assert {text.strip(".").lower() for text in all_complete} == {"sure", "doubt"}
    assert len(all_complete) == 2
    assert list(publish(round, "sure", min_confidence=1)[0].values()) == ["metaphor"]
    assert "Short." in publish(round, "more", include_incomplete=True)[0]
    assert Dataset.objects.get(name="set").simulated


def test_texts_with_different_numbers_or_no_letters_are_no_repeats(labelled):
    votes = {"It is -5.": "mmm", "It is 5.": "lll", "?!": "mmm", "...": "mmm"}
    assert publish(labelled(votes))[0].keys() == votes.keys()


def test_a_balanced_sample_is_split_by_its_seed(labelled):
    round = labelled({f"Text {n}.": "m" if n < 12 else "l" for n in range(40)})
    selection = {"balanced": True, "size": 20, "dev_share": 0.2, "test_share": 0.1}
    parts = publish(round, **selection)
    assert [Counter(part.values()) for part in parts] == [
        {"metaphor": count, "literal": count} for count in (7, 2, 1)
    ]
    assert len({text for part in parts for text in part}) == 20
    assert publish(round, "same", **selection) == parts != publish(round, "b", seed=2, **selection)
    with pytest.raises(InputError, match="at most 24"):
        publish(round, "large", balanced=True, size=25)
    with pytest.raises(InputError, match="taken"):
        publish(round)
