import pytest
import torch
from transformers import AutoConfig, AutoModelForSeq2SeqLM, AutoTokenizer, BartConfig

from generation.generators import get_generator
from generation.generators.base import load_generator, train_generator
from generation.generators.paraphrase import naive
from generation.generators.paraphrase.likelihood import log_probabilities
from generation.generators.paraphrase.options import ControlledOptions, FreeOptions, NaiveOptions
from generation.generators.paraphrase.prompts import paraphrase_prompt
from generation.modelling.examples import Example, write_examples
from generation.training.finetuning import changed_places, pair_loss
from generation.training.run import TrainingRun
from metaphorum.errors import InputError
from tests.tiny_models import tiny_t5


def pair(text, reference="", source="Fire", **fields):
    fields = {"target_domain": "Anger", "source_domain": source, **fields}
    return Example(text, reference=reference, fields=fields)


@pytest.fixture(scope="module")
def base(tmp_path_factory):
    return tiny_t5(tmp_path_factory.mktemp("t5"))


@pytest.fixture(scope="module")
def bart(base, tmp_path_factory):
    folder, tokenizer = tmp_path_factory.mktemp("bart"), AutoTokenizer.from_pretrained(base)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    config = BartConfig(
        vocab_size=len(tokenizer),
        d_model=16,
        max_position_embeddings=128,
        **{f"{half}_{name}": sizes[name] for half in ("encoder", "decoder") for name in sizes},
    )
    AutoModelForSeq2SeqLM.from_config(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)


@pytest.fixture
def train(base, tmp_path):
    def run(kind, pairs, **changes):
        generator = get_generator(f"paraphrase-{kind}")
        write_examples(tmp_path / "pairs.jsonl", pairs)
        values = {"model": base, "data": [str(tmp_path / "pairs.jsonl")], "precision": "float32"}
        options = generator.train_options(**values | {"epochs": 1} | changes)
        return train_generator(generator, options, TrainingRun(tmp_path / "model", tmp_path))

    return run


def test_the_prompts_are_the_papers():
    fields = {"target_frame": "LEADERSHIP", "source_frame": "VEHICULAR_MOTION"}
    item = Example("Betty did n't usher them .", fields=fields)
    assert [
        paraphrase_prompt(options(model="m").prompt, item)
        for options in (FreeOptions, ControlledOptions)
    ] == [
        "Activate metaphors: Betty didn't usher them.",
        "Activate metaphors from Leadership to Vehicular motion: Betty didn't usher them.",
    ]


def test_controlled_generation_names_the_missing_domain():
    check = get_generator("paraphrase-controlled").check_item
    with pytest.raises(InputError, match=r"“He raged” has no source_domain\. .*paraphrase-free"):
        check(ControlledOptions(model="m"), pair("He raged", source=" "))


def test_the_source_domain_steers_a_trained_model(train, tmp_path):
    pairs = [pair("a", "hot", source="Fire"), pair("a", "icy", source="Cold")]
    prompt = "{source_domain} {text}"
    manifest = train("controlled", pairs, prompt=prompt, epochs=80, learning_rate=0.01, dropout=0)

    generator = get_generator("paraphrase-controlled")
    options = generator.options(model=str(tmp_path / "model"), **manifest.defaults)
    assert load_generator(generator, options).generate(pairs) == [["hot"], ["icy"]]
    (field,) = generator.try_fields
    menu = field.choices(tmp_path / "model" / field.choices_file)
    assert [choice.fields for choice in menu] == [pairs[1].fields, pairs[0].fields]


def test_the_menu_can_list_metanet(train, toy_resources, tmp_path):
    train("controlled", [pair("a", "b")], metanet=toy_resources["metanet"])
    (field,) = get_generator("paraphrase-controlled").try_fields
    (choice,) = field.choices(tmp_path / "model" / field.choices_file)
    assert choice.label == "Governing action → Vehicular motion (GOVERNING IS DRIVING)"


def test_validation_and_test_pairs_are_not_trained_on(train, tmp_path):
    write_examples(tmp_path / "test.jsonl", [Example("x", reference="He burned.")])
    pairs = [
        pair("a", "b"),
        pair("c", "d", split="valid"),
        pair("e", "f", split="test"),
        pair("He raged .", "he burned ."),
    ]
    results = train("free", pairs, exclude=[str(tmp_path / "test.jsonl")]).results
    assert (results["training_pairs"], results["test_pairs_left_out"]) == (1, 2)
    assert results["validation_loss"] > 0


def test_frozen_embeddings_do_not_move(train, base, tmp_path):
    train("free", [pair("a", "b")], freeze_embeddings=True)
    before, after = map(AutoModelForSeq2SeqLM.from_pretrained, (base, tmp_path / "model"))
    assert torch.equal(before.shared.weight, after.shared.weight)
    assert not all(map(torch.equal, before.parameters(), after.parameters()))


@pytest.mark.parametrize("model", ["base", "bart"])
def test_layers_are_frozen_from_the_encoder_up(train, request, tmp_path, model):
    start = request.getfixturevalue(model)
    train("free", [pair("a", "b")], model=start, frozen_layers=1)
    before, after = map(AutoModelForSeq2SeqLM.from_pretrained, (start, tmp_path / "model"))
    assert all(map(torch.equal, *(each.get_encoder().parameters() for each in (before, after))))
    assert not all(map(torch.equal, before.parameters(), after.parameters()))
    with pytest.raises(InputError, match="the model has 2 layers"):
        train("free", [pair("a", "b")], model=start, frozen_layers=3)


def test_a_state_with_other_frozen_layers_is_refused(base, tmp_path):
    def stop(progress):
        if progress.step == 2:
            raise TimeoutError

    write_examples(tmp_path / "pairs.jsonl", [pair("a", "b")])
    generator = get_generator("paraphrase-free")
    run = TrainingRun(tmp_path / "model", tmp_path, stop, save_seconds=0)
    values = {"model": base, "data": [str(tmp_path / "pairs.jsonl")]}
    with pytest.raises(TimeoutError):
        train_generator(generator, generator.train_options(**values), run)
    with pytest.raises(InputError, match="other data or options"):
        train_generator(generator, generator.train_options(**values, frozen_layers=1), run)


@pytest.mark.parametrize(
    ("prompt", "target", "places"),
    [
        ("do: a b c", "a x c", [1]),
        ("do: a b c", "a b c", []),
        ("do: a b c", "a x y c", [1, 2]),
        ("to x : a b c", "a x c", [1]),
    ],
)
def test_changed_tokens_are_found_by_alignment(prompt, target, places):
    assert changed_places([*prompt.split(), "end"], [*target.split(), "end"]) == places


def test_changed_tokens_weigh_more(base):
    model = AutoModelForSeq2SeqLM.from_pretrained(base)
    tokenizer = AutoTokenizer.from_pretrained(base)
    pairs, weights = [("abc", "axc"), ("de", "de")], torch.tensor([1, 5, 1, 1, 1, 1, 1])

    def surprisals(prompt, target):
        tokens = tokenizer(prompt, text_target=target, return_tensors="pt")
        return -model(**tokens).logits.log_softmax(-1)[0].gather(1, tokens["labels"].T)[:, 0]

    expected = (torch.cat([surprisals(*each) for each in pairs]) * weights).sum() / weights.sum()
    assert pair_loss(model, tokenizer, pairs, 32, 5).item() == pytest.approx(expected.item(), 1e-5)


def test_the_weight_of_changes_reaches_training(train):
    def loss(weight):
        pairs = [pair("abc", "axc"), pair("abc", "axc", split="valid")]
        return train("free", pairs, change_weight=weight, learning_rate=0.01).results

    assert loss(1) == loss(1) != loss(50)


@pytest.mark.parametrize(("model", "setting"), [("base", "dropout_rate"), ("bart", "dropout")])
def test_dropout_reaches_t5_and_bart(train, request, tmp_path, model, setting):
    train("free", [pair("a", "b")], model=request.getfixturevalue(model), dropout=0.25)
    assert getattr(AutoConfig.from_pretrained(tmp_path / "model"), setting) == 0.25


def test_validation_pairs_are_cut_to_max_length_too(train):
    def loss(letters):
        pairs = [pair("a", "b"), pair("c" * letters, "d" * letters, split="valid")]
        return train("free", pairs, max_length=32, dropout=0).results["validation_loss"]

    assert loss(40) == loss(400)


def test_items_without_a_reference_are_refused(train):
    with pytest.raises(InputError, match="has no reference"):
        train("free", [pair("He raged")])


def test_batched_log_probabilities_equal_the_models_own_loss(base):
    model, tokenizer = (
        AutoModelForSeq2SeqLM.from_pretrained(base),
        AutoTokenizer.from_pretrained(base),
    )
    pairs = [("a", "a longer target"), ("a longer prompt", "b")]
    losses = [model(**tokenizer(a, text_target=b, return_tensors="pt")).loss for a, b in pairs]
    found = log_probabilities(model, tokenizer, pairs, 2, "float32")
    assert found == pytest.approx([-loss.item() for loss in losses], abs=1e-4)


def test_the_baseline_keeps_the_most_probable_paraphrase_that_is_no_copy(base, monkeypatch):
    drawn = [["he ran", "", "He fled.", "He left."], ["Stop!", "stop"]]
    scores = {"he ran": 0, "": 0, "He fled.": -2, "He left.": -1, "Stop!": -1}
    monkeypatch.setattr(naive, "decode", lambda *arguments: drawn)
    monkeypatch.setattr(
        naive, "log_probabilities", lambda m, t, pairs, *_: [scores[text] for _, text in pairs]
    )
    writer = naive.NaiveParaphraser(NaiveOptions(model=base))
    assert writer.generate([Example("He ran ."), Example("Stop .")]) == [["He left."], ["Stop!"]]


def test_the_baseline_follows_its_seed(base):
    def outputs(seed):
        options = NaiveOptions(model=base, seed=seed, candidates=3, max_new_tokens=6)
        return naive.NaiveParaphraser(options).generate([Example("He ran.", "1")])

    assert outputs(1) == outputs(1) != outputs(2)
