import numpy as np
import pandas as pd
import pytest

from annotation.stats.aggregation import aggregate
from metaphorum.errors import InputError

METHODS = ["majority", "dawid-skene", "mace"]


@pytest.mark.parametrize(("method", "least"), [("dawid-skene", 0.925), ("mace", 0.915)])
def test_models_beat_the_majority_on_real_entailment_votes(shared_data, method, least):
    folder = shared_data / "judgments/rte"
    votes, truth = pd.read_csv(folder / "long.csv"), pd.read_csv(folder / "truth.csv")
    labels = aggregate(votes["item"], votes["annotator"], votes["value"], method).labels
    assert (labels["label"][truth["item"]].to_numpy() == truth["value"]).mean() >= least


def test_the_majority_gives_shares_and_leaves_ties_open():
    found = aggregate(list("xxxyyz"), list("abcabd"), ["no", "no", "yes", "no", "yes", "007"])
    assert found.labels.to_dict("list") == {
        "label": ["no", None, "007"],
        "confidence": [pytest.approx(2 / 3), 0.5, 1],
        "votes": [3, 2, 1],
    }
    assert found.competence[list("abc")].tolist() == pytest.approx([1 / 3, 1 / 3, 0])
    assert np.isnan(found.competence["d"])


@pytest.mark.parametrize("method", METHODS[1:])
def test_two_careful_annotators_outweigh_three_who_guess(method):
    random = np.random.default_rng(0)
    truth = random.integers(3, size=300)
    knows = random.random((300, 5)) < [0.97, 0.97, 0.1, 0.1, 0.1]
    votes = np.where(knows, truth[:, None], random.integers(3, size=(300, 5)))
    found = aggregate(np.arange(1500) // 5, np.arange(1500) % 5, votes.ravel(), method)
    assert (found.labels["label"] == truth).mean() > 0.93
    assert found.competence[:2].min() > 0.85 > 0.5 > found.competence[2:].max()


@pytest.mark.parametrize("method", METHODS)
def test_no_method_breaks_a_perfect_tie_or_fails_on_one_label(method):
    assert aggregate([1, 1], ["a", "b"], ["x", "y"], method).labels["label"].tolist() == [None]
    assert aggregate([1, 2], ["a", "a"], ["x", "x"], method).labels["label"].tolist() == ["x", "x"]


def test_models_refuse_labels_that_are_all_different():
    with pytest.raises(InputError, match="200 different labels"):
        aggregate(range(200), ["a"] * 200, range(200), "mace")
