"""Every generator trains and writes at a tiny size."""

from functools import cache
from statistics import mean

import pytest
import torch
from safetensors.torch import load_file
from transformers import AutoModel

from generation.generators import get_generator
from generation.generators.base import train_generator
from generation.generators.nominal.lstm import LstmConfig, LstmModel
from generation.generators.nominal.scope import ScopeWriter, join_simile
from generation.generators.nominal.seqgan import Discriminator, action_values, policy_loss, sample
from generation.metrics.base import Sample
from generation.metrics.perplexity import Perplexity, PerplexityOptions
from generation.modelling.examples import CutText, Example
from generation.modelling.loading import load_config, load_model
from generation.training.freezing import freeze_lowest
from generation.training.run import TrainingRun
from metaphorum.errors import InputError
from tests.nominal import toy
from tests.tiny_models import tiny_bert

WORDS = [Example("月亮", key="1"), Example("雨", key="2")]
FROM_TARGETS = ["nominal", "nominal-gpt2", "nominal-bart", "nominal-lstm", "nominal-seqgan"]


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    return cache(lambda name: toy.train_tiny(name, tmp_path_factory.mktemp(name)))


def _falls(steps, phase, part="loss"):
    losses = [step.losses[part] for step in steps if step.phase == phase]
    return mean(losses[-3:]) < mean(losses[:3])


@pytest.mark.parametrize(
    ("name", "phase", "part"),
    [
        ("nominal", "identification", "identification"),
        ("nominal", "joint", "modelling"),
        ("nominal-gpt2", "fine-tuning", "loss"),
        ("nominal-bart", "fine-tuning", "loss"),
        ("nominal-lstm", "pre-training", "loss"),
        ("nominal-lstm", "fine-tuning", "loss"),
        ("nominal-seqgan", "fine-tuning", "loss"),
        ("nominal-seqgan", "discriminator", "discriminator"),
        ("nominal-scope", "fine-tuning", "loss"),
        ("cmc-classifier", "classification", "loss"),
    ],
)
def test_the_loss_falls(trained, name, phase, part):
    assert _falls(trained(name)[2], phase, part)


@pytest.mark.parametrize("name", FROM_TARGETS)
def test_twelve_outputs_open_with_the_target_whatever_shares_the_batch(trained, name):
    writer = toy.load(name, trained(name)[0], max_new_tokens=10)
    outputs = writer.generate(WORDS)
    for word, texts in zip(WORDS, outputs, strict=True):
        assert len(texts) == 12
        assert all(text.startswith(word.text) and " " not in text for text in texts)
        assert texts[0].startswith(f"{word.text}像")
        assert writer.generate([word])[0][:3] == texts[:3]


@pytest.mark.parametrize("name", ["nominal-gpt2", "nominal-bart", "nominal-lstm"])
def test_a_target_keeps_a_character_that_the_model_does_not_know(trained, name):
    (texts,) = toy.load(name, trained(name)[0], max_new_tokens=8).generate([Example("貔雨")])
    assert [text[:2] for text in texts] == ["貔雨"] * 12


def test_a_target_is_joined_to_its_continuation_as_the_tokenizer_would(tmp_path):
    rows = [Example("moons shine", label="1", fields={"target": "moon"})]
    data = [toy.examples_file(tmp_path, "english", rows)]
    folder = toy.train_tiny("nominal-gpt2", tmp_path, data=data, epochs=40)[0]
    writer = toy.load("nominal-gpt2", folder, outputs=1, num_beams=1)
    assert writer.generate([Example("moon")]) == [["moons shine"]]


@pytest.mark.parametrize("name", ["nominal", "nominal-gpt2", "cmc-classifier"])
def test_a_text_that_the_model_cannot_hold_is_explained(tmp_path, name):
    data = [toy.examples_file(tmp_path, "long", [*toy.LABELLED, Example("雨" * 300, label="1")])]
    extra = {"held_out": 0} if name == "cmc-classifier" else {}
    with pytest.raises(InputError, match=r"the model holds 256\. Lower max_length"):
        toy.train_tiny(name, tmp_path, data=data, max_length=400, **extra)


@pytest.mark.parametrize("name", [*FROM_TARGETS, "nominal-scope", "cmc-classifier"])
def test_training_cuts_only_what_it_must_and_counts_that(tmp_path, name):
    long = [Example("雨像" + "雨" * n, reference="雨" * n, label="1") for n in (150, 300)]
    data = [toy.examples_file(tmp_path, "long", [*toy.LABELLED, *long])]
    options = {"data": data, "max_steps": 1}
    options |= {"cmc-classifier": {"held_out": 0}, "nominal-seqgan": {"adversarial_steps": 0}}.get(
        name, {}
    )

    def cut(max_length):
        folder = tmp_path / str(max_length)
        manifest = toy.train_tiny(name, folder, max_length=max_length, **options)[1]
        return manifest.results.get("examples_cut", 0)

    holds_256 = name in ("nominal", "nominal-gpt2", "cmc-classifier")
    assert (cut(None), cut(128)) == (int(holds_256), 2)


@pytest.mark.parametrize("name", FROM_TARGETS)
def test_a_metaphor_is_marked_if_it_was_cut_short(trained, name):
    # Some of the toy models go round in circles unless they may not repeat themselves.
    for limit, kind in [({"no_repeat_ngram_size": 2}, str), ({"max_new_tokens": 2}, CutText)]:
        writer = toy.load(name, trained(name)[0], outputs=1, num_beams=2, **limit)
        assert [type(text) for (text,) in writer.generate(WORDS)] == [kind, kind]


def test_a_simile_that_was_cut_short_stays_marked_through_its_translation(trained):
    model = trained("nominal-scope")[0]
    stages = dict.fromkeys(["to_english", "from_english", "property_model"], model)
    writer = toy.load("nominal-scope", model, outputs=1, num_beams=1, max_new_tokens=2, **stages)
    outputs = writer.generate([Example("雨"), Example("rain")])
    assert [type(text) for (text,) in outputs] == [CutText, CutText]


@pytest.mark.parametrize("name", ["nominal", "cmc-classifier"])
def test_a_model_says_when_it_weighs_only_the_start_of_a_text(trained, name):
    model = toy.load(name, trained(name)[0])
    assert model.count_cut(["雨", "雨" * 300]) == 1
    assert [model.explain("雨" * n).read_in_part for n in (1, 300)] == [False, True]


def test_a_bert_can_be_both_halves_of_bart(tmp_path):
    bert = tiny_bert(tmp_path / "deep", toy.CHARACTERS, layers=2)
    folder = toy.train_tiny("nominal-bart", tmp_path, model=bert, kept_layers=1)[0]
    writer = toy.load("nominal-bart", folder, max_new_tokens=8)
    assert writer.model.config.decoder.num_hidden_layers == 1
    assert writer.generate(WORDS)[0][0].startswith("月亮像")
    with pytest.raises(InputError, match="only where the model is a BERT"):
        toy.train_tiny("nominal-bart", tmp_path, kept_layers=1)


def test_a_bert_s_lowest_layer_learns_to_measure_perplexity(tmp_path):
    generator, run = get_generator("causal"), TrainingRun(tmp_path / "out", tmp_path)
    options = toy.tiny_options("nominal-gpt2", tmp_path) | {"prompt": "", "target": "{text}"}
    options |= {"model": tiny_bert(tmp_path / "deep", toy.CHARACTERS, layers=2), "kept_layers": 1}
    train_generator(generator, generator.train_options(**options), run)
    assert load_config(run.output).num_hidden_layers == 1
    scorer = Perplexity(PerplexityOptions(model=str(run.output)), "zh")
    fluent, jumbled = scorer.score(
        [Sample(output=text) for text in ("月亮像小船。", "。船小像亮月")]
    )
    assert fluent < jumbled / 2


@pytest.mark.parametrize("ablation", ["self_training", "weighting"])
def test_each_ablation_trains_from_the_method_s_identifier(trained, tmp_path, ablation):
    start = {"model": trained("nominal")[0], "identification_epochs": 0, "epochs": 2}
    folder, manifest, steps = toy.train_tiny("nominal", tmp_path, **start, **{ablation: False})
    assert {step.phase for step in steps} == {"joint"}
    assert steps[0].losses["identification"] < 0.2
    assert manifest.results["unlabelled"] == (0 if ablation == "self_training" else 4)
    assert toy.load("nominal", folder, max_new_tokens=8).generate(WORDS)[0][0].startswith("月亮像")


@pytest.mark.parametrize("name", ["nominal", "cmc-classifier"])
def test_identifiers_tell_metaphors_apart_and_weigh_each_token(trained, name):
    model = toy.load(name, trained(name)[0])
    metaphor, literal = model.probabilities(["春天像小船。", "春天不见了。"])
    assert literal < 0.5 < metaphor
    explanation = model.explain("春天像小船。")
    assert list(explanation.tokens) == list("春天像小船。")
    assert len(explanation.weights) == 6
    assert explanation.summary == f"P(metaphor) = {metaphor:.3f}"


def test_the_classifier_is_tested_only_on_sentences_it_never_saw(tmp_path):
    test = [Example("月亮 像 小船", label="1"), Example("星星像流水。", label="1")]
    options = {"test": [toy.examples_file(tmp_path, "dev", test)], "epochs": 1}
    results = toy.train_tiny("cmc-classifier", tmp_path, **options)[1].results
    assert (results["test_sentences"], results["test_sentences_left_out"]) == (1, 1)


def test_test_sentences_with_other_labels_are_not_all_taken_for_literal(tmp_path):
    test = [Example("星星像流水。", label="M"), Example("星星来了。", label="L")]
    with pytest.raises(InputError, match=r"hold no metaphor.*labels are: L, M"):
        toy.train_tiny("cmc-classifier", tmp_path, test=[toy.examples_file(tmp_path, "dev", test)])


def test_the_method_cannot_skip_both_of_its_phases(tmp_path):
    with pytest.raises(InputError, match="cannot both be 0"):
        toy.train_tiny("nominal", tmp_path, identification_epochs=0, epochs=0)


def test_the_classifier_holds_out_a_fifth_by_default(trained):
    results = trained("cmc-classifier")[1].results
    assert (results["labelled"], results["test_sentences"], results["accuracy"]) == (29, 7, 1)


def test_a_checkpoint_of_the_wrong_kind_is_refused(trained):
    with pytest.raises(InputError, match="no identification head"):
        toy.load("nominal", trained("nominal-gpt2")[0])
    with pytest.raises(InputError, match="not a metaphor classifier"):
        toy.load("cmc-classifier", trained("nominal-gpt2")[0])


@pytest.mark.parametrize(("name", "crash"), [("nominal", 5), ("nominal-seqgan", 11)])
def test_interrupted_training_ends_with_the_same_weights(tmp_path, name, crash):
    generator = get_generator(name)
    options = generator.train_options(**toy.tiny_options(name, tmp_path), max_steps=3)

    def stop(progress):
        if progress.step == crash:
            raise KeyboardInterrupt

    train_generator(generator, options, TrainingRun(tmp_path / "whole", tmp_path))
    with pytest.raises(KeyboardInterrupt):
        train_generator(
            generator, options, TrainingRun(tmp_path / "cut", tmp_path, stop, save_seconds=0)
        )
    train_generator(generator, options, TrainingRun(tmp_path / "cut", tmp_path))
    whole, cut = (load_file(tmp_path / run / "model.safetensors") for run in ("whole", "cut"))
    torch.testing.assert_close(cut, whole)


def test_the_lstm_s_state_follows_its_beams(trained):
    model = toy.load("nominal-lstm", trained("nominal-lstm")[0]).model
    search = {"num_beams": 4, "num_return_sequences": 4, "max_new_tokens": 6, "eos_token_id": 3}
    prompt = torch.tensor([[2, 7, 3]])
    cached, reread = (model.generate(prompt, use_cache=use, **search) for use in (True, False))
    assert torch.equal(cached, reread)


def test_the_lstm_s_cached_search_agrees_with_reading_the_whole_text(trained):
    writer = toy.load(
        "nominal-lstm", trained("nominal-lstm")[0], outputs=1, num_beams=1, max_new_tokens=6
    )
    ids = writer.layout.prompt("雨") + writer.layout.tokens("雨")
    for _ in range(6):
        if ids[-1] != writer.layout.end:
            ids.append(writer.model(torch.tensor([ids]), None).logits[0, -1].argmax().item())
    assert writer.generate(WORDS)[1] == [writer.layout.tokenizer.decode(ids[3:], True)]
    assert writer.model.lstm.num_layers == 3


def _lstm():
    torch.manual_seed(0)
    return LstmModel(LstmConfig(vocab_size=6, hidden_size=8, num_hidden_layers=1))


def test_roll_outs_keep_their_prefix_and_stop_at_the_end():
    rows = torch.tensor([[2, 4, 3, 5, 5, 0, 0, 0, 0]] * 50)
    drawn = sample(_lstm(), rows, torch.tensor([4] * 50), end=3)
    assert (drawn[:, :4] == rows[:, :4]).all()
    assert len(drawn.unique(dim=0)) > 10
    after_end = (drawn == 3).cumsum(-1)[:, :-1] >= 2
    assert torch.equal(drawn[:, 1:] == 0, after_end)


def test_a_token_is_worth_the_mean_reward_of_its_roll_outs():
    fillers = iter([0, 2])

    def complete(ids, given):
        return ids.where(torch.arange(4) < given[:, None], next(fillers))

    ids, written = torch.tensor([[1, 5, 7, 9]]), torch.tensor([[False, True, True, True]])
    values = action_values(ids, written, complete, lambda rows: rows.sum(-1).float(), rollouts=2)
    assert values.tolist() == [1 + 5 + 1 + 1, 1 + 5 + 7 + 1, 1 + 5 + 7 + 9]


def test_the_policy_gradient_makes_rewarded_tokens_likelier():
    model, ids = _lstm(), torch.tensor([[2, 3, 4], [2, 3, 5]])
    written = torch.tensor([[False, False, True]] * 2)

    def odds():
        logits = model(ids[:1, :2], None).logits[0, -1]
        return (logits[4] - logits[5]).item()

    before = odds()
    policy_loss(model, ids, written, torch.tensor([0.9, 0.1])).backward()
    torch.optim.SGD(model.parameters(), lr=0.05).step()
    assert odds() > before


def test_the_discriminator_cannot_see_padding():
    judge = Discriminator(6, 4).eval()
    short, padded = judge(torch.tensor([[2, 4, 3]])), judge(torch.tensor([[2, 4, 3, 0, 0, 0]]))
    torch.testing.assert_close(short, padded)


@pytest.mark.parametrize(
    ("simile", "ending"),
    [("Autumn is like a lover.", ", like a lover."), ("It burns", ", It burns."), ("", ".")],
)
def test_scope_joins_the_literal_sentence_and_its_simile(simile, ending):
    literal = "autumn is a symbol of passion"
    assert join_simile(literal, simile) == f"Autumn is a symbol of passion{ending}"


def test_scope_runs_the_stages_of_appendix_b_in_order(monkeypatch):
    stages = {
        "in": {"秋天": ["Autumn."]},
        "comet": {"Autumn?": ["Passion", "gold"], "rain?": ["grief", "gold"]},
        "simile": {
            "Autumn is a symbol of passion": ["Autumn is like a lover"],
            "Autumn is a symbol of gold": ["Autumn is as rich as a king"],
            "rain is a symbol of grief": ["rain is like tears"],
            "rain is a symbol of gold": ["rain is like coins"],
        },
        "back": {
            "Autumn is a symbol of passion, like a lover.": ["秋天象征激情，像情人。"],
            "Autumn is a symbol of gold, as rich as a king.": ["秋天象征黄金，富如国王。"],
        },
    }
    monkeypatch.setattr(
        ScopeWriter, "_run", lambda _, name, texts, **changes: [stages[name][t] for t in texts]
    )
    models = {"to_english": "in", "property_model": "comet", "from_english": "back"}
    writer = toy.load("nominal-scope", "simile", property_prompt="{text}?", outputs=2, **models)
    assert writer.generate([Example("秋天"), Example("rain")]) == [
        ["秋天象征激情，像情人。", "秋天象征黄金，富如国王。"],
        ["Rain is a symbol of grief, like tears.", "Rain is a symbol of gold, like coins."],
    ]


def test_scope_writes_with_a_model_for_each_stage(trained):
    model = trained("nominal-scope")[0]
    stages = dict.fromkeys(["to_english", "from_english", "property_model"], model)
    writer = toy.load("nominal-scope", model, outputs=2, num_beams=2, max_new_tokens=8, **stages)
    chinese, english = writer.generate([Example("雨"), Example("rain")])
    assert len(chinese) == 2
    assert [text[:19] for text in english] == ["Rain is a symbol of"] * 2


@pytest.mark.parametrize("name", ["nominal", "nominal-gpt2", "cmc-classifier"])
def test_only_the_kept_layers_are_trained_and_saved(tmp_path, name):
    deep = tiny_bert(tmp_path / "deep", toy.CHARACTERS, layers=3)
    folder, _, _ = toy.train_tiny(name, tmp_path, model=deep, kept_layers=2, max_steps=1)
    names = load_file(f"{folder}/model.safetensors")
    assert {each.split(".")[3] for each in names if ".layer." in each} == {"0", "1"}
    with pytest.raises(InputError, match="only 3 layers"):
        toy.train_tiny(name, tmp_path, model=deep, kept_layers=4)


def test_frozen_layers_stay_as_they_were(tmp_path):
    deep = tiny_bert(tmp_path / "deep", toy.CHARACTERS, layers=2)
    folder, _, _ = toy.train_tiny("cmc-classifier", tmp_path, model=deep, frozen_layers=1)
    before, after = (load_file(f"{each}/model.safetensors") for each in (deep, folder))
    changed = [name for name in before.keys() & after if not before[name].equal(after[name])]
    assert changed
    assert all(".layer.1." in name for name in changed)
    with pytest.raises(InputError, match="frozen_layers is 3"):
        toy.train_tiny("cmc-classifier", tmp_path, model=deep, frozen_layers=3)


def test_a_bare_encoder_freezes_alike(tmp_path):
    encoder = load_model(AutoModel, tiny_bert(tmp_path, layers=2))
    freeze_lowest(encoder, 1)
    trained = [name for name, weight in encoder.named_parameters() if weight.requires_grad]
    assert any(name.startswith("encoder.layer.1.") for name in trained)
    assert all(name.startswith(("encoder.layer.1.", "pooler.")) for name in trained)
