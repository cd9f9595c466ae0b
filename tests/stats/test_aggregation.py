import numpy as np
import pandas as pd
import pytest

from annotation.stats import label_models
from annotation.stats.aggregation import aggregate
from annotation.stats.label_models import DawidSkene, Mace, Votes
from metaphorum.errors import InputError

METHODS = ["majority", "dawid-skene", "mace"]


@pytest.mark.parametrize("method", METHODS[1:])
def test_models_beat_the_majority_on_real_entailment_votes(shared_data, method):
    folder = shared_data / "judgments/rte"
    votes, truth = pd.read_csv(folder / "long.csv"), pd.read_csv(folder / "truth.csv")
    labels = aggregate(votes["item"], votes["annotator"], votes["value"], method).labels
    right = labels["label"] == truth.set_index("item")["value"][labels.index]
    confident = right[labels["confidence"] >= 0.99]
    assert right.mean() >= 0.925
    assert len(confident) > 400 and confident.mean() >= 0.98


@pytest.mark.parametrize("method", METHODS[1:])
@pytest.mark.parametrize(("labels", "people", "each"), [(2, 100, 3), (10, 100, 3), (10, 300, 5)])
def test_models_keep_up_with_the_majority_of_a_sparse_crowd(method, labels, people, each):
    random = np.random.default_rng(7)
    truth = random.integers(labels, size=1000)
    who = random.random((1000, people)).argsort()[:, :each]
    guesses = random.integers(labels, size=who.shape)
    given = np.where(random.random(who.shape) < 0.7, truth[:, None], guesses)
    votes = np.arange(who.size) // each, who.ravel(), given.ravel()
    found, majority = aggregate(*votes, method).labels, aggregate(*votes).labels["label"]
    right, decided = found["label"] == truth, majority.notna()
    assert right[decided].mean() > (majority == truth)[decided].mean() - 0.01
    confident = right[found["confidence"] >= 0.99]
    assert len(confident) > 300 and confident.mean() >= 0.98


@pytest.mark.parametrize("method", METHODS[1:])
def test_a_lone_vote_for_a_rare_label_stands(method):
    given = (np.arange(300) % 20 == 0).astype(int)
    found = aggregate(np.arange(300), np.arange(300) % 7, given, method).labels
    assert found["label"].tolist() == given.tolist()
    assert found["confidence"].max() < 0.9


@pytest.mark.parametrize("model", [DawidSkene, Mace])
def test_a_fit_in_batches_gives_nearly_the_same_posterior(model, monkeypatch):
    random = np.random.default_rng(0)
    who = random.random((600, 8)).argsort()[:, :4]
    knows = random.random(who.shape) < np.linspace(0.3, 0.9, 8)[who]
    given = np.where(knows, random.integers(3, size=(600, 1)), random.integers(3, size=who.shape))
    votes = Votes(np.arange(2400) // 4, who.ravel(), given.ravel(), 600, 8, 3)
    whole = model(votes).posterior
    monkeypatch.setattr(label_models, "_BATCH_CELLS", 3000)
    assert np.abs(model(votes).posterior - whole).mean() < 0.02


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
