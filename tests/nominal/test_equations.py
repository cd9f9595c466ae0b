"""Equations 2 to 7 against values worked out by hand."""

from math import exp, log

import pytest
import torch

from generation.generators.nominal import equations
from generation.generators.nominal.language import surprisals
from generation.generators.nominal.method import joint_loss
from generation.generators.nominal.network import MetaphorModel
from generation.generators.nominal.options import MethodTraining
from generation.generators.nominal.sentences import Sentence
from generation.modelling.devices import mixed_precision
from tests.nominal.toy import CHARACTERS
from tests.tiny_models import tiny_bert, tiny_gpt2

# Odds of 1:4, 1:1, 9:1 and 3:1 are probabilities of 0.2, 0.5, 0.9 and 0.75. The second sentence
# has one token; the rest of its row is padding.
ODDS = torch.tensor([[1 / 4, 1, 9, 3], [1, 1 / 3, 99, 99]])
LOGITS = torch.stack([torch.zeros(2, 4), ODDS.log()], -1)
MASK = torch.tensor([[True, True, True], [True, False, False]])
PREFIXES = equations.prefix_probabilities(LOGITS)

METAPHOR = Sentence("月亮像一盏灯。", True, "月亮")
LITERAL = Sentence("雨来了。", False, "雨")
UNLABELLED = Sentence("星星还在那里不见了。", None, "星星")


def test_equation_2_gives_each_prefix_a_probability():
    assert PREFIXES[0].tolist() == pytest.approx([0.2, 0.5, 0.9, 0.75])


def test_equation_3_reads_the_last_real_token():
    assert equations.at_last_token(PREFIXES, MASK).tolist() == pytest.approx([0.75, 0.25])


def test_equation_4_is_the_rise_that_each_token_brings():
    assert equations.importances(PREFIXES)[0].tolist() == pytest.approx([0.3, 0.4, -0.15])


def test_equation_5_ignores_falls_and_padding():
    weights = equations.token_weights(equations.importances(PREFIXES), MASK)
    # e^0.3, e^0.4 and e^0 are 1.34986, 1.49182 and 1, which sum to 3.84168.
    assert weights[0].tolist() == pytest.approx([0.35137, 0.38833, 0.26030], abs=1e-5)
    assert weights[1].tolist() == [1, 0, 0]


def test_a_temperature_sharpens_equation_5():
    weights = equations.token_weights(equations.importances(PREFIXES), MASK, temperature=0.1)
    assert (weights[0] / weights[0, 2]).tolist() == pytest.approx([exp(3), exp(4), 1], rel=1e-4)


def test_equation_6_is_the_surprisal_of_the_label():
    losses = equations.identification_loss(LOGITS, MASK, torch.tensor([0, 1]))
    assert losses.tolist() == pytest.approx([-log(1 - 0.75), -log(0.25)])


def test_equation_7_weighs_tokens_and_sentences_without_a_gradient():
    losses = torch.tensor([[1.0, 2.0, 4.0]], requires_grad=True)
    probability = torch.tensor([0.75], requires_grad=True)
    weights = torch.tensor([[0.5, 0.3, 0.2]], requires_grad=True)
    loss = equations.modelling_loss(losses, probability, weights)
    loss.backward()
    assert loss.item() == pytest.approx(0.75 * (0.5 + 0.6 + 0.8))
    assert losses.grad[0].tolist() == pytest.approx([0.375, 0.225, 0.15])
    assert probability.grad is None
    assert weights.grad is None


@pytest.fixture(scope="module", params=[tiny_bert, tiny_gpt2])
def model(request, tmp_path_factory):
    network = MetaphorModel(request.param(tmp_path_factory.mktemp("model"), CHARACTERS)).eval()
    # Large weights make neighbouring tokens differ, so that a shift by one would show.
    for weight in network.parameters():
        torch.nn.init.normal_(weight, std=0.4)
    return network


def _loss(model, rows, **options):
    return joint_loss(model, rows, MethodTraining(data=["unread"], **options))


def _token_by_token(model, row):
    """Each p_i and each surprisal from a pass of its own over one prefix: no batch, no shift."""
    layout = model.layout
    tokens = layout.sentence(row.text)
    prefixes, losses = [], []
    for i in range(len(tokens) + 1):
        states = model.language.base_model(torch.tensor([layout.prompt("") + tokens[:i]]))[0]
        prefixes.append(model.head(states[0, -1]).softmax(-1)[1].item())
    for i, token in enumerate(tokens):
        logits = model.language(torch.tensor([layout.prompt(row.target) + tokens[:i]])).logits
        losses.append(-logits[0, -1].log_softmax(-1)[token].item())
    return prefixes, losses


def test_the_joint_loss_equals_the_paper_s_sum_taken_token_by_token(model):
    rows = [UNLABELLED, METAPHOR, LITERAL]
    identification = modelling = 0
    for row in rows:
        p, losses = _token_by_token(model, row)
        raised = [exp(max(0, p[i + 1] - p[i]) / 0.1) for i in range(len(losses))]
        modelling += (
            p[-1] * sum(w * loss for w, loss in zip(raised, losses, strict=True)) / sum(raised)
        )
        if row.metaphor is not None:
            identification -= log(p[-1] if row.metaphor else 1 - p[-1])
    found = _loss(model, rows, weight_temperature=0.1)
    assert found["identification"].item() == pytest.approx(identification / 3, rel=1e-4)
    assert found["modelling"].item() == pytest.approx(modelling / 3, rel=1e-4)


def test_without_weighting_every_token_counts_alike(model):
    p, losses = _token_by_token(model, METAPHOR)
    found = _loss(model, [METAPHOR], weighting=False)["modelling"]
    assert found.item() == pytest.approx(p[-1] * sum(losses) / len(losses), rel=1e-4)


def test_without_self_training_only_labelled_metaphors_are_modelled(model):
    _, losses = _token_by_token(model, METAPHOR)
    found = _loss(model, [LITERAL, METAPHOR], self_training=False, weighting=False)["modelling"]
    assert found.item() == pytest.approx(sum(losses) / len(losses) / 2, rel=1e-4)


def test_padding_changes_nothing(model):
    rows = [LITERAL, UNLABELLED, METAPHOR]
    together = _loss(model, rows)
    for part, value in together.items():
        apart = sum(_loss(model, [row])[part].item() for row in rows)
        assert 3 * value.item() == pytest.approx(apart, rel=1e-4)


def test_the_prompt_carries_no_loss(model):
    _, mask = surprisals(model.language, model.layout, [METAPHOR, LITERAL])
    assert mask.sum(-1).tolist() == [len(METAPHOR.text) + 1, len(LITERAL.text) + 1]


@pytest.mark.parametrize("rows", [[METAPHOR, LITERAL], [UNLABELLED]])
def test_modelling_trains_the_language_model_and_never_the_head(model, rows):
    model.zero_grad()
    with mixed_precision(torch.device("cpu")):
        loss = _loss(model, rows)["modelling"]
    loss.backward()
    assert model.head.weight.grad is None
    assert all(weight.grad is not None for weight in model.language.parameters())


def test_a_batch_with_no_likely_metaphor_is_harmless(model):
    loss = sum(_loss(model, [UNLABELLED], min_probability=0.999999).values())
    loss.backward()
    assert loss.item() == 0
