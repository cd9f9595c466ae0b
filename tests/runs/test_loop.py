import pytest
import torch

from generation.modelling.loading import load_causal_model, load_tokenizer
from generation.modelling.options import LoopOptions
from generation.training.finetuning import pair_loss
from generation.training.loop import Phase, rate_share, train
from generation.training.run import TrainingRun
from metaphorum.errors import InputError

OPTIONS = LoopOptions(learning_rate=0.05, warmup=0.25)


class Crash(Exception):
    pass


def fit(folder, crash_at=None, options=OPTIONS):
    """Two networks with dropout and random batches: one trains first, then they take turns."""
    torch.manual_seed(0)
    pair = torch.nn.ModuleList(
        torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Dropout(0.3), torch.nn.Linear(8, 1))
        for _ in range(2)
    )
    steps = []

    def loss(network):
        return pair[network](torch.randn(4, 3)).square().mean()

    def on_progress(progress):
        if progress.step == crash_at:
            raise Crash
        steps.append(progress)

    phases = [
        Phase("alone", 4, lambda step: loss(0)),
        Phase("turns", 6, lambda step: {f"network {step % 2}": loss(step % 2)}, 0.01),
    ]
    train(pair, phases, options, TrainingRun(folder, folder, on_progress, save_seconds=0))
    return torch.nn.utils.parameters_to_vector(pair.parameters()), steps


@pytest.mark.parametrize("crash_at", [1, 3, 5, 6, 10])
def test_resumed_training_ends_with_the_very_same_weights(tmp_path, crash_at):
    expected, all_steps = fit(tmp_path / "whole")
    with pytest.raises(Crash):
        fit(tmp_path / "broken", crash_at)
    weights, steps = fit(tmp_path / "broken")
    assert torch.equal(weights, expected)
    assert steps == all_steps[crash_at - 1 :]


def test_max_steps_ends_each_phase(tmp_path):
    _, steps = fit(tmp_path, options=LoopOptions(max_steps=2))
    assert [(each.phase, each.step, each.total) for each in steps] == [
        ("alone", 1, 4),
        ("alone", 2, 4),
        ("turns", 3, 4),
        ("turns", 4, 4),
    ]


def test_a_state_from_another_run_is_refused(tmp_path):
    fit(tmp_path)
    with pytest.raises(InputError, match="other data or options"):
        fit(tmp_path, options=LoopOptions(seed=5))


def test_the_rate_rises_and_then_falls():
    assert [rate_share(step, 5, 0.2) for step in range(5)] == [0.5, 1, 0.75, 0.5, 0.25]


def test_a_loss_that_is_no_number_stops_training(tmp_path):
    model = torch.nn.Linear(1, 1)
    phase = Phase("fitting", 3, lambda step: model.weight.sum() * torch.nan)
    with pytest.raises(InputError, match="step 1 of fitting"):
        train(model, [phase], OPTIONS, TrainingRun(tmp_path, tmp_path))


def test_only_the_target_carries_loss(models):
    model, tokenizer = load_causal_model(models / "gpt2"), load_tokenizer(models / "gpt2")

    def surprisals(text, count):
        ids = torch.tensor(tokenizer(f"</s>{text}</s>")["input_ids"])
        scores = model(ids[None]).logits[0, :-1].log_softmax(-1)
        return -scores.gather(1, ids[1:, None])[-count:, 0]

    expected = torch.cat([surprisals("a prompt xy", 4), surprisals("b z", 3)]).mean()
    loss = pair_loss(model, tokenizer, [("a prompt", "xy"), ("b", "z")], max_length=32)
    assert loss.item() == pytest.approx(expected.item(), abs=1e-5)


@pytest.mark.parametrize(
    ("lengths", "limit", "kept"),
    [((300, 300), 200, (128, 128)), ((9, 300), 256, (11, 245)), ((300, 8), 256, (246, 10))],
)
def test_a_cut_pair_fits_the_model_and_keeps_its_cue_and_end_token(models, lengths, limit, kept):
    model, tokenizer = load_causal_model(models / "gpt2"), load_tokenizer(models / "gpt2")
    given = {}
    model.register_forward_pre_hook(lambda _, args, kwargs: given.update(kwargs), with_kwargs=True)
    pair_loss(model, tokenizer, [("a" * lengths[0] + ":", "b" * lengths[1])], limit)
    read = tokenizer.decode(given["input_ids"][0])
    assert read == f"</s>{'a' * (kept[0] - 2)}: {'b' * (kept[1] - 2)}</s>"


@pytest.mark.gpu
def test_a_model_trains_on_the_gpu(models, tmp_path):
    model, tokenizer = load_causal_model(models / "gpt2"), load_tokenizer(models / "gpt2")
    steps = []
    phase = Phase("fitting", 20, lambda step: pair_loss(model, tokenizer, [("a", "b")], 8))
    train(model, [phase], OPTIONS, TrainingRun(tmp_path, tmp_path, steps.append, save_seconds=0))
    assert model.device.type == "cuda"
    assert steps[-1].losses["loss"] < steps[0].losses["loss"]
