import json
import shutil

import pytest
import torch
from transformers import AutoModelForSeq2SeqLM, BartConfig, BartForConditionalGeneration

from generation.generators import get_generator
from generation.generators.base import load_generator, train_generator
from generation.modelling.decoding import decode, encode_conversation, tokens_to_text
from generation.modelling.examples import CutText, Example, write_examples
from generation.modelling.loading import load_causal_model, load_model, load_tokenizer
from generation.modelling.options import DecodingOptions, parse_options
from generation.training.run import TrainingRun
from metaphorum.errors import InputError
from metaphorum.text import is_copy
from tests.tiny_models import tiny_gpt2

ITEMS = [Example(text, str(n)) for n, text in enumerate(["a", "a longer text", "mid one"])]


def writer(name, model, **options):
    generator = get_generator(name)
    values = {"model": str(model), "max_new_tokens": 6, "precision": "float32", **options}
    return load_generator(generator, parse_options(generator.options, values))


def taught(name, base, examples, folder, **changes):
    generator = get_generator(name)
    write_examples(folder / "data.jsonl", examples)
    options = generator.train_options(
        model=str(base), data=[str(folder / "data.jsonl")], epochs=50, learning_rate=0.02, **changes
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
    assert ours.generate(ITEMS)[1] == expected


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
    assert writer("causal", model).generate(items) == [["b\nc"]]
    assert writer("causal", model, keep_prompt=True).generate(items) == [["a b\nc"]]
    for beams in (1, 2):
        [[line]] = writer("causal", model, first_line=True, num_beams=beams).generate(items)
        assert (line, type(line)) == ("b", str)


@pytest.mark.parametrize(("name", "base"), [("seq2seq", "t5"), ("causal", "gpt2")])
def test_an_output_is_as_written_and_marked_only_if_a_limit_cut_it(models, tmp_path, name, base):
    items = [Example("q", "1", " x ,y\n")]
    model = taught(name, models / base, items, tmp_path)

    def written(**options):
        [[text]] = writer(name, model, **options).generate(items)
        return text, isinstance(text, CutText)

    for beams in (1, 3):
        assert written(max_new_tokens=2048, num_beams=beams) == (" x ,y\n", False)
    with_end = len(" x ,y\n") + 1 + (name == "causal")
    assert written(max_new_tokens=with_end) == (" x ,y\n", False)
    assert written(max_new_tokens=with_end - 2) == (" x ,y", True)
    assert written(max_new_tokens=20, trim=True) == ("x ,y", False)


def test_an_end_token_that_bart_is_forced_to_write_hides_no_cut(models):
    tokenizer = load_tokenizer(models / "t5")
    sizes = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1, "max_position_embeddings": 16}
    ends = {"eos_token_id": 1, "forced_eos_token_id": 1, "decoder_start_token_id": 1}
    model = BartForConditionalGeneration(BartConfig(vocab_size=99, **sizes, **ends)).eval()
    model.generation_config.forced_eos_token_id = 1
    model.final_logits_bias[0, tokenizer.convert_tokens_to_ids("z")] = 100
    [[text]] = decode(model, tokenizer, ITEMS[:1], ["a"], DecodingOptions(model="bart"))
    assert (text, type(text)) == ("z" * 15, CutText)


def test_each_output_has_the_room_that_its_own_prompt_leaves(models):
    endless = writer("causal", models / "gpt2", max_new_tokens=2048)
    endless.model.generation_config.suppress_tokens = [0, 1, 2]
    outputs = endless.generate([Example("a" * length) for length in (5, 250, 9)])
    assert [(len(text), type(text)) for (text,) in outputs] == [
        (240, CutText),
        (5, CutText),
        (240, CutText),
    ]


def test_a_chat_model_ends_at_any_of_its_end_tokens(models, tmp_path):
    items = [Example("a", "1", "bc#d")]
    chat = writer("causal", taught("causal", models / "gpt2", items, tmp_path))
    chat.model.generation_config.eos_token_id = chat.tokenizer.convert_tokens_to_ids("#")
    [[text]] = chat.generate(items)
    assert (text, type(text)) == ("bc", str)


@pytest.fixture
def chat_model(models, tmp_path):
    folder = shutil.copytree(models / "gpt2", tmp_path / "chat")
    tokenizer = load_tokenizer(folder)
    tokenizer.chat_template = (
        "{% for turn in messages %}{% if turn.content == 'no' %}{{ raise_exception('Not so') }}"
        "{% endif %}</s>{{ turn.role[0] }}:{{ turn.content }}{% endfor %}>"
    )
    tokenizer.save_pretrained(folder)
    return folder


def read_by(loaded, item):
    """What the model is given for the item."""
    read = []
    embeddings = loaded.model.get_input_embeddings()
    hook = embeddings.register_forward_pre_hook(lambda _, args: read.append(args[0].flatten()))
    loaded.generate([item])
    hook.remove()
    return loaded.tokenizer.decode(read[0])


def test_a_chat_template_is_used_if_the_model_has_one(models, chat_model):
    assert read_by(writer("causal", chat_model), Example("Hi")) == "</s>u:Hi>"
    assert read_by(writer("causal", chat_model, chat=False), Example("Hi")) == "</s>Hi"
    with pytest.raises(InputError, match="template refuses the turns of item 4: Not so"):
        writer("causal", chat_model).generate([Example("no", "4")])
    for options in ({"chat": True}, {"system_prompt": "Be brief."}, {"history": "turns"}):
        with pytest.raises(InputError, match="no chat template"):
            writer("causal", models / "gpt2", **options)


def test_a_chat_has_a_system_prompt_and_earlier_turns(chat_model):
    turns = [{"role": "user", "content": "A"}, {"role": "assistant", "content": "B"}]
    chat = writer("causal", chat_model, system_prompt="Be {tone}", history="turns")
    for cell in (turns, json.dumps(turns)):
        item = Example("C", fields={"tone": "kind", "turns": cell})
        assert read_by(chat, item) == "</s>s:Be kind</s>u:A</s>a:B</s>u:C>"
    with pytest.raises(InputError, match="Item 2 has no turns in a column “turns”"):
        chat.generate([Example("C", "2", fields={"tone": "kind", "turns": "A, B"})])
    whole = writer("causal", chat_model, prompt="", history="text")
    assert read_by(whole, Example(json.dumps(turns[:1]))) == "</s>u:A>"
    with pytest.raises(InputError, match="must end with the user's"):
        whole.generate([Example(json.dumps(turns))])


def test_a_text_that_quotes_a_special_token_does_not_end_its_turn(chat_model):
    tokenizer = load_tokenizer(chat_model)
    tokens = encode_conversation(tokenizer, [{"role": "user", "content": "Is </s> a tag?"}])
    assert tokenizer.decode(tokens) == "</s>u:Is </s> a tag?>"
    assert tokens.count(tokenizer.eos_token_id) == 1


@pytest.mark.parametrize(("chat", "read"), [(None, "</s>u:a>"), (False, "</s>a")])
def test_a_checkpoint_is_prompted_as_it_was_trained(chat_model, tmp_path, chat, read):
    """One trained without the template has the same manifest as a checkpoint of 0.1.0."""
    item = Example("a", "1", "bc")
    loaded = writer("causal", taught("causal", chat_model, [item], tmp_path, chat=chat))
    assert (read_by(loaded, item), loaded.generate([item])) == (read, [["bc"]])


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


def test_spaces_that_a_model_wrote_in_chinese_stay(tmp_path):
    tokenizer = load_tokenizer(tiny_gpt2(tmp_path, "用写。"))
    tokens = tokenizer("  用 Python 写。\n")["input_ids"]
    assert tokens_to_text(tokenizer, tokens) == "  用 Python 写。\n"
    assert tokens_to_text(tokenizer, tokens, trim=True) == "用Python写。"


def test_a_prompt_that_the_model_cannot_hold_is_refused(models):
    with pytest.raises(InputError, match=r"Item 9 .* the model holds 256"):
        writer("causal", models / "gpt2").generate([Example("a" * 255, "9")])


def test_more_outputs_than_beams_are_refused():
    with pytest.raises(InputError, match="3 outputs need num_beams of at least 3"):
        parse_options(DecodingOptions, {"model": "m", "outputs": 3})


@pytest.mark.parametrize("engine", ["auto", "transformers"])
def test_reasoning_is_left_out_as_a_hosted_models_is(chat_model, tmp_path, engine):
    tokenizer = load_tokenizer(chat_model)
    tokenizer.add_special_tokens({"extra_special_tokens": ["<think>", "</think>"]})
    tokenizer.save_pretrained(chat_model)
    base = load_causal_model(chat_model)
    base.resize_token_embeddings(len(tokenizer), mean_resizing=False)
    base.save_pretrained(chat_model)
    items = [Example("a", "1", "<think>x\ny</think>\nb\nc")]
    model = taught("causal", chat_model, items, tmp_path)

    def written(**options):
        loaded = writer("causal", model, engine=engine, **{"max_new_tokens": 20} | options)
        [[text]] = loaded.generate(items)
        return text, isinstance(text, CutText)

    assert written() == ("b\nc", False)
    assert written(first_line=True) == ("b", False)
    assert written(max_new_tokens=7) == ("b", True)
    assert written(max_new_tokens=4, first_line=True) == ("<think>x\ny", True)
