import pytest
import torch
from transformers import AutoModelForSeq2SeqLM

from generation.generators import get_generator
from generation.generators.base import load_generator, train_generator
from generation.modelling.decoding import decode, tokens_to_text
from generation.modelling.examples import Example, write_examples
from generation.modelling.loading import load_model, load_tokenizer
from generation.modelling.options import DecodingOptions, parse_options
from generation.training.run import TrainingRun
from metaphorum.errors import InputError
from metaphorum.text import is_copy

ITEMS = [Example(text, str(n)) for n, text in enumerate(["a", "a longer text", "mid one"])]


def writer(name, model, **options):
    generator = get_generator(name)
    values = {"model": str(model), "max_new_tokens": 6, "precision": "float32", **options}
    return load_generator(generator, parse_options(generator.options, values))


def taught(name, base, examples, folder):
    generator = get_generator(name)
    write_examples(folder / "data.jsonl", examples)
    options = generator.train_options(
        model=str(base), data=[str(folder / "data.jsonl")], epochs=50, learning_rate=0.02
    )
    train_generator(generator, options, TrainingRun(folder / "model", folder / "state"))
    return folder / "model"


@pytest.mark.parametrize(
    ("name", "model"), [("seq2seq", "t5"), ("causal", "gpt2"), ("causal", "bert")]
)
def test_padding_changes_no_output(models, name, model):
    batched = writer(name, models / model, num_beams=3, outputs=2).generate(ITEMS)
    alone = writer(name, models / model, num_beams=3, outputs=2, batch_size=1).generate(ITEMS)
    assert batched == alone
    assert [len(texts) for texts in batched] == [2, 2, 2]


def test_beam_search_equals_the_librarys_own(models):
    ours = writer("seq2seq", models / "t5", num_beams=3, outputs=3)
    inputs = ours.tokenizer(ITEMS[1].text, return_tensors="pt")
    theirs = ours.model.generate(**inputs, num_beams=3, num_return_sequences=3, max_new_tokens=6)
    expected = ours.tokenizer.batch_decode(theirs, skip_special_tokens=True)
    assert ours.generate(ITEMS)[1] == [text.strip() for text in expected]


def test_samples_depend_on_the_seed_and_the_item_alone(models):
    same = [Example("a", "1"), Example("a", "2")]
    sampler = writer("causal", models / "gpt2", sample=True, batch_size=1)
    first = sampler.generate(same)
    torch.rand(5)
    assert sampler.generate(same[1:]) == first[1:]
    assert first[0] != first[1]
    other = writer("causal", models / "gpt2", sample=True, batch_size=1, seed=1)
    assert other.generate(same) != first


def test_a_model_that_learned_to_copy_can_be_made_not_to(models, tmp_path):
    items = [Example(text, text, text) for text in ("ab", "xyz")]
    model = taught("seq2seq", models / "t5", items, tmp_path)
    assert writer("seq2seq", model).generate(items) == [["ab"], ["xyz"]]
    outputs = writer("seq2seq", model, refuse_copy=True).generate(items)
    for item, (text,) in zip(items, outputs, strict=True):
        assert text
        assert not is_copy(item.text, text)


def test_a_causal_model_can_keep_its_prompt_and_stop_at_a_line(models, tmp_path):
    items = [Example("a", "1", "b\nc")]
    model = taught("causal", models / "gpt2", items, tmp_path)
    assert writer("causal", model).generate(items) == [["b"]]
    assert writer("causal", model, first_line=False).generate(items) == [["b\nc"]]
    assert writer("causal", model, keep_prompt=True).generate(items) == [["a b"]]


def test_a_chat_prompt_goes_through_the_template(models, tmp_path):
    with pytest.raises(InputError, match="no chat template"):
        writer("causal", models / "gpt2", chat=True)
    plain = writer("causal", models / "gpt2", prompt="Q: {text} A:", sample=True)
    plain.model.save_pretrained(tmp_path)
    plain.tokenizer.chat_template = "</s>Q: {{ messages[0].content }} A:"
    plain.tokenizer.save_pretrained(tmp_path)
    chat = writer("causal", tmp_path, chat=True, sample=True)
    assert chat.generate(ITEMS) == plain.generate(ITEMS)


def test_outputs_begin_with_their_openings(models):
    model = load_model(AutoModelForSeq2SeqLM, models / "t5")
    tokenizer = load_tokenizer(models / "t5")
    words = ["x", "yes", "no"]
    openings = tokenizer(words, add_special_tokens=False)["input_ids"]
    options = DecodingOptions(model="t5", num_beams=2, outputs=2, max_new_tokens=5)
    prompts = [item.text for item in ITEMS]
    outputs = decode(model, tokenizer, ITEMS, prompts, options, openings=openings)
    for word, texts in zip(words, outputs, strict=True):
        assert [text[: len(word)] for text in texts] == [word, word]


def test_chinese_loses_the_spaces_of_a_bert_tokenizer(models):
    tokenizer = load_tokenizer(models / "bert")
    assert tokens_to_text(tokenizer, tokenizer("秋天，a b。")["input_ids"]) == "秋天，a b。"


def test_a_prompt_that_the_model_cannot_hold_is_refused(models):
    with pytest.raises(InputError, match=r"Item 9 .* the model holds 256"):
        writer("causal", models / "gpt2").generate([Example("a" * 255, "9")])


def test_more_outputs_than_beams_are_refused():
    with pytest.raises(InputError, match="3 outputs need num_beams of at least 3"):
        parse_options(DecodingOptions, {"model": "m", "outputs": 3})
