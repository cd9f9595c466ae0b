"""Metaphorum's engine against Transformers, on small random models of every family."""

import gc
import weakref
from copy import deepcopy

import pytest
import torch
import transformers as tf

from generation.modelling.decoding import decode, encode_prompt, engines_used
from generation.modelling.engine import context, networks, search
from generation.modelling.examples import CutText, Example
from generation.modelling.loading import load_tokenizer
from generation.modelling.options import DecodingOptions

ITEMS = [Example(text, text) for text in ("a", "abcab cab, a longer text", "mid one", "Why?")]
T5 = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 2, "num_heads": 3}
T5 |= {"decoder_start_token_id": 0, "relative_attention_max_distance": 20}
BART = {"d_model": 32, "encoder_layers": 1, "decoder_layers": 2, "decoder_attention_heads": 2}
BART |= {"encoder_ffn_dim": 48, "decoder_ffn_dim": 48, "decoder_start_token_id": 1}
GPT2 = {"n_embd": 32, "n_layer": 2, "n_head": 2}
LLAMA = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
LLAMA |= {"num_attention_heads": 4, "num_key_value_heads": 2, "max_position_embeddings": 128}
STRETCHED = {"rope_type": "yarn", "factor": 2.0, "original_max_position_embeddings": 64}
FAMILIES = {
    "t5": (tf.T5ForConditionalGeneration, T5),
    "flan": (tf.T5ForConditionalGeneration, T5 | {"feed_forward_proj": "gated-gelu"}),
    "bart": (tf.BartForConditionalGeneration, BART | {"scale_embedding": True}),
    "gpt2": (tf.GPT2LMHeadModel, GPT2 | {"scale_attn_by_inverse_layer_idx": True}),
    "llama": (tf.LlamaForCausalLM, LLAMA | {"rope_parameters": STRETCHED}),
    "mistral": (tf.MistralForCausalLM, LLAMA | {"sliding_window": None}),
    "qwen2": (tf.Qwen2ForCausalLM, LLAMA),
    "qwen3": (tf.Qwen3ForCausalLM, LLAMA | {"head_dim": 16}),
}
SETTINGS = [
    {"num_beams": 3, "outputs": 3, "length_penalty": 2.0},
    {"num_beams": 2, "outputs": 2, "length_penalty": -0.5},
    {"num_beams": 2, "outputs": 2, "length_penalty": 2.0, "early_stopping": True},
    {"repetition_penalty": 1.5, "no_repeat_ngram_size": 2},
    {"num_beams": 3, "repetition_penalty": 1.5, "no_repeat_ngram_size": 2},
    {"num_beams": 2, "settings": {"encoder_no_repeat_ngram_size": 1, "suppress_tokens": [30]}},
    {"num_beams": 2, "outputs": 2, "settings": {"openings": [[40], [41, 42], [43], [44]]}},
    {"sample": True, "temperature": 0.8, "top_k": 20, "top_p": 0.9, "seed": 3},
    {"sample": True, "num_beams": 2, "outputs": 2},
]


@pytest.fixture(scope="module")
def tokenizer(models):
    return load_tokenizer(models / "gpt2")


def build(family, **changes):
    """Large weights make every part matter. Several end tokens make outputs end now and then."""
    kind, sizes = FAMILIES[family]
    torch.manual_seed(0)
    ids = {"vocab_size": 99, "pad_token_id": 0, "bos_token_id": 1, "eos_token_id": 1}
    model = kind(kind.config_class(**sizes | ids | changes)).eval()
    for weights in model.parameters():
        weights.data += torch.randn_like(weights) * 0.25
    model.generation_config.eos_token_id = [1, 20, 60]
    if family == "bart":
        model.final_logits_bias.normal_()
        model.generation_config.update(forced_bos_token_id=5, forced_eos_token_id=1)
    return model


def written(model, tokenizer, items=ITEMS, settings=None, **options):
    """Each output with its mark, and the engines that wrote them."""
    values = {"model": "m", "max_new_tokens": 24, "precision": "float32", **options}
    prompts = [item.text for item in items]
    with engines_used() as engines:
        found = decode(
            model, tokenizer, items, prompts, DecodingOptions(**values), **settings or {}
        )
    return [[(text, isinstance(text, CutText)) for text in texts] for texts in found], engines


def assert_same(model, tokenizer, **options):
    expected, _ = written(model, tokenizer, engine="transformers", batch_size=1, **options)
    assert written(model, tokenizer, batch_size=3, **options) == (expected, {"metaphorum"})
    return [output for outputs in expected for output in outputs]


@pytest.mark.parametrize("family", FAMILIES)
def test_every_family_writes_what_transformers_writes(tokenizer, family):
    model = build(family)
    assert_same(model, tokenizer)
    assert len(set(assert_same(model, tokenizer, num_beams=4, outputs=4))) > 4


@pytest.mark.parametrize("family", ["flan", "bart", "llama"])
def test_every_option_keeps_its_meaning(tokenizer, family):
    model = build(family)
    outputs = [each for options in SETTINGS for each in assert_same(model, tokenizer, **options)]
    assert {cut for _, cut in outputs} == {True, False}


@pytest.mark.parametrize("engine", ["auto", "transformers"])
def test_a_models_own_settings_do_not_change_the_options(tokenizer, engine):
    model, options = build("gpt2"), {"engine": engine, "sample": True}
    expected = written(model, tokenizer, **options)
    own = {"min_new_tokens": 20, "min_p": 0.9, "max_time": 0.0, "stop_strings": ["a"]}
    model.generation_config.update(do_sample=True, return_dict_in_generate=True, **own)
    assert written(model, tokenizer, **options) == expected
    assert model.generation_config.min_new_tokens == 20


def test_padding_does_not_count_as_repetition(tokenizer):
    model = build("llama")
    options = {"repetition_penalty": 3.0, "engine": "transformers"}
    # Pad with the token that the shortest prompt is first answered with.
    prompt = torch.tensor([encode_prompt(model, tokenizer, ITEMS[0].text)])
    logits = model(prompt).logits[0, -1].index_fill(0, prompt[0], -torch.inf)
    options["settings"] = {"pad_token_id": int(logits.argmax())}
    alone = written(model, tokenizer, batch_size=1, **options)
    assert written(model, tokenizer, **options) == alone


def test_a_model_too_large_to_pack_writes_the_same(tokenizer, monkeypatch):
    monkeypatch.setattr(networks, "_MOST_PACKED", 0)
    for family in ("gpt2", "qwen2"):
        assert_same(build(family), tokenizer, num_beams=2)


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("published", [torch.float32, torch.bfloat16])
def test_the_logits_are_those_of_transformers_however_weights_were_published(family, published):
    model, prompt = build(family).to(published).float(), [5, 40, 41, 7, 1]
    network, answer = networks.network_of(model), [0, 9, 8]
    with torch.inference_mode():
        (source,) = network.read_sources(network.new_cache(), [prompt])
        own = context.Context(network.new_cache(), source)
        if source:
            expected = model(torch.tensor([prompt]), decoder_input_ids=torch.tensor([answer]))
        else:
            network([context.Step(own, prompt)])
            expected = model(torch.tensor([prompt + answer]))
        found = torch.cat([network([context.Step(own, [token])])[0] for token in answer])
    torch.testing.assert_close(found, expected.logits[0, -3:], atol=5e-5, rtol=0)


@pytest.mark.parametrize(
    ("weights", "in_halves"),
    [([3.0, -(2.0**-30)], True), ([1e6 // 4096 * 4096, 1.0], True), ([3.0, 1 + 2.0**-11], False)],
)
def test_weights_are_kept_in_16_bits_only_if_none_is_rounded(weights, in_halves):
    layer = torch.nn.Linear(2, 1, bias=False).requires_grad_(False)
    layer.weight[0] = torch.tensor(weights)
    product = networks._linear(layer, packed=True)
    # The rows have more digits than 16 bits hold, so they were not rounded either.
    rows = torch.eye(2) * (1 + 2.0**-20)
    with torch.profiler.profile() as profile:
        assert torch.equal(product(rows), layer(rows))
    assert any("fp16" in event.name for event in profile.events()) == in_halves


@pytest.fixture
def read(monkeypatch):
    """How many tokens each pass through a network has."""
    read, states = [], networks.Network._states

    def counted(network, batch):
        read.append(len(batch.tokens))
        return states(network, batch)

    monkeypatch.setattr(networks.Network, "_states", counted)
    return read


@pytest.mark.parametrize("family", ["gpt2", "qwen3"])
def test_an_opening_that_prompts_share_is_read_once(tokenizer, read, family):
    model, opening = build(family), "A long instruction: "
    endings = ["one", "one", "on", "one more", "two", "", "other"]
    items = [Example(opening + text, str(n)) for n, text in enumerate(endings)]
    assert_same(model, tokenizer, items=items)
    assert read[0] == len(encode_prompt(model, tokenizer, items[0].text)) + 2
    assert_same(model, tokenizer, items=[*items, *ITEMS], num_beams=3, outputs=3)


def test_the_keys_of_dead_beams_and_ended_searches_make_room_for_others():
    cache = context.Cache(layers=1, heads=1, width=1)
    for _ in range(20):
        own = context.Context(cache)
        own.extend(100)
        for _ in range(50):
            own.extend(8, [0] * 8)
        assert len(set(own.slots[0])) == 150
    assert cache.layers[0].shape[2] < 500


def test_the_cache_has_at_most_half_as_many_slots_again_as_are_taken():
    cache, running = context.Cache(layers=1, heads=1, width=1), []
    for _ in range(20):
        running.append(context.Context(cache))
        running[-1].extend(100)
        taken = sum(own.slots.size + own.spare.size for own in running)
        assert taken <= cache.layers[0].shape[2] <= 1.5 * taken


@pytest.mark.parametrize("family", ["t5", "llama"])
def test_long_prompts_are_read_a_few_at_a_time(tokenizer, monkeypatch, read, family):
    monkeypatch.setattr(search, "_TOKENS_AT_ONCE", 12)
    long = [Example(f"{n} {ITEMS[1].text}", str(n)) for n in range(3)]
    assert_same(build(family), tokenizer, items=[*long, *ITEMS], num_beams=2)
    assert len(long[0].text) <= max(read) < 2 * len(long[0].text)


def test_samples_do_not_depend_on_the_batch(tokenizer):
    model, options = build("gpt2"), {"sample": True, "outputs": 3}
    together, _ = written(model, tokenizer, **options)
    assert written(model, tokenizer, ITEMS[:0:-1], batch_size=2, **options)[0] == together[:0:-1]
    assert all(len(set(outputs)) == 3 for outputs in together)


@pytest.mark.parametrize(
    ("family", "changes"),
    [
        ("mistral", {"sliding_window": 4}),
        ("llama", {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0}}),
    ],
)
def test_what_the_engine_cannot_do_is_left_to_transformers(tokenizer, family, changes):
    assert written(build(family, **changes), tokenizer, ITEMS[:1])[1] == {"transformers"}


def test_the_engine_follows_training_and_is_freed_with_its_model(tokenizer):
    model = build("gpt2")
    before = assert_same(model, tokenizer)
    model.transformer.h[0].mlp.c_fc.weight.data.neg_()
    assert assert_same(model, tokenizer) != before
    network = weakref.ref(networks.network_of(model))
    del model
    gc.collect()
    assert network() is None


def test_the_engine_follows_the_training_of_one_token(tokenizer):
    model = build("gpt2")
    assert_same(model, tokenizer)
    weights = model.lm_head.weight
    weights.grad = torch.zeros_like(weights)
    weights.grad[40] = -model.transformer.ln_f.bias.detach()
    torch.optim.SGD([weights], lr=10).step()
    assert_same(model, tokenizer)


def test_decoding_leaves_the_weights_as_they_were(tokenizer):
    model = build("qwen2").bfloat16().float()
    model.model.layers[0].mlp.down_proj.weight.data.zero_()
    before = deepcopy(model.state_dict())
    assert_same(model, tokenizer)
    torch.testing.assert_close(model.state_dict(), before, atol=0, rtol=0)


@pytest.mark.parametrize("lacking", ["fbgemm", "onednn", "avx"])
def test_a_processor_or_build_without_a_kernel_writes_the_same(tokenizer, monkeypatch, lacking):
    if lacking != "onednn":
        monkeypatch.setattr(torch.backends.quantized, "engine", "qnnpack")
    if lacking != "fbgemm":
        monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: False)
        monkeypatch.setattr(torch.ops, "mkldnn", None)
    if lacking == "avx":
        monkeypatch.setattr(torch.backends.cpu, "get_cpu_capability", lambda: "DEFAULT")
    for model in (build("gpt2"), build("qwen2").bfloat16().float()):
        assert_same(model, tokenizer, items=ITEMS[:2], max_new_tokens=6)


@pytest.mark.parametrize(
    ("name", "value", "threads", "engine"),
    [
        ("OMP_DYNAMIC", "TRUE", 4, "transformers"),
        ("OMP_DYNAMIC", "TRUE", 1, "metaphorum"),
        ("OMP_DYNAMIC", "FALSE", 4, "metaphorum"),
        ("OMP_THREAD_LIMIT", "3", 4, "transformers"),
        ("OMP_THREAD_LIMIT", "4", 4, "metaphorum"),
        ("OMP_THREAD_LIMIT", "", 4, "metaphorum"),
    ],
)
def test_transformers_decodes_where_threads_may_be_withheld(
    tokenizer, monkeypatch, name, value, threads, engine
):
    monkeypatch.setenv(name, value)
    monkeypatch.setattr(torch, "get_num_threads", lambda: threads)
    assert written(build("gpt2"), tokenizer, ITEMS[:1], max_new_tokens=1)[1] == {engine}


def test_a_long_prompt_with_a_shared_opening_needs_no_square_mask(tokenizer, monkeypatch):
    masks, densely = [], context._densely

    def noted(queries, seen, mask, scale, **options):
        if mask is not None:
            masks.append(len(mask))
        return densely(queries, seen, mask, scale, **options)

    monkeypatch.setattr(context, "_densely", noted)
    monkeypatch.setattr(context, "_MASKED_ROWS", 5)
    items = [Example(f"Say {n}: {ITEMS[1].text[n:]}", str(n)) for n in range(5)]
    assert_same(build("llama"), tokenizer, items=items, max_new_tokens=6)
    assert max(masks) == 5
