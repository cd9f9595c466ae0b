"""One decoding step of T5, BART, GPT-2 and Llama-style models, from a loaded model's weights."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from math import frexp, pi, sqrt
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
import torch
from torch import Tensor
from torch.linalg import vector_norm
from torch.nn.functional import linear
from transformers.activations import NewGELUActivation

from generation.modelling.engine.context import Batch, Cache, Context, Step, WholeTexts

Function = Callable[[Tensor], Tensor]

# Packed weights are a second copy. A larger model does without, so as to need no more memory.
_MOST_PACKED = 1_000_000_000
_USUAL_ROWS = 16
# The other kinds change with the length of the longest text in a batch.
_FIXED_ROTATIONS = ("default", "linear", "llama3", "yarn")


@dataclass(frozen=True)
class _Part:
    """Attention or a feed-forward network, between two linear maps."""

    norm: Function
    inward: Function
    outward: Function


@dataclass(frozen=True)
class _Layer:
    attention: _Part
    scale: float
    feed: _Part
    activation: Function
    cross: _Part | None = None
    source: Function | None = None
    """From the encoder's states to the keys and values of `cross`."""
    head_norms: tuple[Function, Function] | None = None


@dataclass(frozen=True, kw_only=True)
class Network:
    embed: Callable[[Tensor, Tensor], Tensor]
    layers: Sequence[_Layer]
    head: Function
    """From the last layer's states to the logits, or to an encoder's output."""
    heads: int
    key_heads: int
    width: int
    encoder: "Network | None" = None
    rotation: Any = None
    bias: Tensor | None = None
    norms_after: bool = False

    def new_cache(self) -> Cache:
        return Cache(len(self.layers), self.key_heads, self.width)

    def read_sources(self, cache: Cache, prompts: Sequence[list[int]]) -> Sequence[Context | None]:
        """For each prompt, the keys and values that the layers get from the encoder."""
        if self.encoder is None:
            return [None for _ in prompts]
        states = self.encoder.head(self.encoder._states(WholeTexts(prompts, self.encoder.bias)))
        sources = [Context(cache) for _ in prompts]
        own = zip(sources, prompts, strict=True)
        slots = np.concatenate([each.extend(len(text)) for each, text in own])
        for index, layer in enumerate(self.layers):
            assert layer.source is not None
            cache.put(index, slots, layer.source(states).view(len(slots), -1, self.width))
        return sources

    def __call__(self, steps: Sequence[Step]) -> Sequence[Tensor]:
        """For each step, the logits of the next token: (beams or 1, vocabulary)."""
        batch = Batch(steps, self.heads, self.bias)
        logits = self.head(self._states(batch)[batch.last])
        return logits.split_with_sizes([len(step.context.slots) for step in steps])

    def _states(self, batch: Batch | WholeTexts) -> Tensor:
        positions = torch.tensor(batch.positions)
        states = self.embed(torch.tensor(batch.tokens), positions)
        angles = None
        if self.rotation is not None:
            cos, sin = (each[0, :, None] for each in self.rotation(states, positions[None]))
            angles = cos, torch.cat([-sin[..., : self.width // 2], sin[..., self.width // 2 :]], -1)
        for index, layer in enumerate(self.layers):
            states = self._add(states, layer.attention, partial(self._attend, batch, index, angles))
            if layer.cross:
                assert isinstance(batch, Batch)
                states = self._add(states, layer.cross, partial(self._consult, batch, index))
            states = self._add(states, layer.feed, layer.activation)
        return states

    def _add(self, states: Tensor, part: _Part, inner: Function) -> Tensor:
        if self.norms_after:
            return part.norm(states + part.outward(inner(part.inward(states))))
        return part.outward(inner(part.inward(part.norm(states)))).add_(states)

    def _attend(
        self, batch: Batch | WholeTexts, index: int, angles: Sequence[Tensor] | None, flat: Tensor
    ) -> Tensor:
        layer = self.layers[index]
        # (tokens, the heads of the queries, then of the keys, then of the values, width)
        heads = flat.view(len(flat), -1, self.width)
        queries, paired = heads[:, : self.heads], heads[:, : self.heads + self.key_heads]
        if layer.head_norms:
            for norm, part in zip(
                layer.head_norms, (queries, paired[:, self.heads :]), strict=True
            ):
                part.copy_(norm(part))
        if angles:
            cos, signed_sin = angles
            turned = paired.roll(self.width // 2, -1)
            paired.mul_(cos).addcmul_(turned, signed_sin)
        return batch.attend(index, queries, heads[:, self.heads :], layer.scale).flatten(1)

    def _consult(self, batch: Batch, index: int, flat: Tensor) -> Tensor:
        """Attention to what the encoder read."""
        queries = flat.view(len(flat), -1, self.width)
        return batch.consult(index, queries, self.layers[index].scale).flatten(1)


def _linear(*modules: Any, packed: bool) -> Function:
    """The modules' outputs side by side.

    A plain product rearranges its weights at every call, which for a few rows is most of its time.
    Packing does that once.
    """
    # GPT-2's own kind of layer stores its weights transposed.
    weights = [
        each.weight if isinstance(each, torch.nn.Linear) else each.weight.T for each in modules
    ]
    biases = [each.bias for each in modules]
    if not packed:
        pairs = list(zip(weights, biases, strict=True))
        return lambda rows: torch.cat([linear(rows, *pair) for pair in pairs], -1)
    weight = torch.cat(weights).contiguous()
    bias = None if biases[0] is None else torch.cat(biases)
    # Weights that were published in 16 bits fit float16 exactly, once a power of two has moved
    # them into its range. FBGEMM then reads half the bytes, and still computes in float32.
    least, most = weight.aminmax()
    scale = 2.0 ** (15 - frexp(max(-least.item(), most.item()))[1])
    parts = (part * scale for part in weight.split(256))
    has_fbgemm = torch.backends.quantized.engine in ("x86", "fbgemm")
    if has_fbgemm and all(torch.equal(part.half().float(), part) for part in parts):
        halves = torch.ops.quantized.linear_prepack_fp16(weight.mul_(scale), bias)
        widening, back = torch.ops.quantized.linear_dynamic_fp16.op, torch.tensor(1 / scale)
        return lambda rows: widening(rows * back, halves)
    whole = torch.ops.mkldnn._reorder_linear_weight(weight, _USUAL_ROWS)
    product = torch.ops.mkldnn._linear_pointwise.op
    return lambda rows: product(rows, whole, bias, "none", [], "")


def _rms_norm(module: Any) -> Function:
    """The module's formula, weight * x / sqrt(mean(x ** 2) + epsilon), in a third of the time."""
    size = len(module.weight)
    weight, least = module.weight * sqrt(size), torch.tensor(sqrt(size * module.variance_epsilon))
    return lambda rows: (rows * weight).div_(vector_norm(rows, dim=-1, keepdim=True).hypot_(least))


def _gelu(rows: Tensor) -> Tensor:
    """GPT-2's formula, with the much faster sigmoid(2u) for its (1 + tanh(u)) / 2."""
    slope = sqrt(8 / pi)
    inner = torch.addcmul(torch.tensor(slope), rows, rows, value=0.044715 * slope)
    return inner.mul_(rows).sigmoid_().mul_(rows)


def _activation(module: Any, *, gated: bool = False) -> Function:
    act: Function = _gelu if isinstance(module, NewGELUActivation) else module.forward

    def gate(both: Tensor) -> Tensor:
        opening, passing = both.chunk(2, -1)
        return act(opening).mul_(passing)

    return gate if gated else act


def _t5(model: Any, join: Callable[..., Function]) -> Network:
    config, head = model.config, join(model.lm_head)

    def layer(first: Any, *others: Any) -> _Layer:
        own, feed = first.SelfAttention, others[-1].DenseReluDense
        inward = (feed.wi_0, feed.wi_1) if config.is_gated_act else (feed.wi,)
        plain = _Layer(
            _Part(_rms_norm(first.layer_norm), join(own.q, own.k, own.v), join(own.o)),
            1.0,
            _Part(_rms_norm(others[-1].layer_norm), join(*inward), join(feed.wo)),
            _activation(feed.act, gated=config.is_gated_act),
        )
        if not own.is_decoder:
            return plain
        cross = others[0].EncDecAttention
        part = _Part(_rms_norm(others[0].layer_norm), join(cross.q), join(cross.o))
        return replace(plain, cross=part, source=join(cross.k, cross.v))

    def stack(body: Any) -> Network:
        count = config.relative_attention_max_distance + 1
        bias = body.block[0].layer[0].SelfAttention.compute_bias(count, count)[0]
        behind, ahead = bias[:, :, 0], bias[:, 0, 1:]
        return Network(
            embed=lambda tokens, _: body.embed_tokens(tokens),
            layers=[layer(*block.layer) for block in body.block],
            head=_rms_norm(body.final_layer_norm),
            heads=config.num_heads,
            key_heads=config.num_heads,
            width=config.d_kv,
            bias=behind if body.is_decoder else torch.cat([ahead.flip(1), behind], 1),
        )

    decoder = stack(model.decoder)
    scale = config.d_model**-0.5 if config.scale_decoder_outputs else 1.0
    return replace(
        decoder,
        head=lambda states: head(decoder.head(states) * scale),
        encoder=stack(model.encoder),
    )


def _bart(model: Any, join: Callable[..., Function]) -> Network:
    def layer(block: Any) -> _Layer:
        own = block.self_attn
        inward = join(own.q_proj, own.k_proj, own.v_proj)
        plain = _Layer(
            _Part(block.self_attn_layer_norm, inward, join(own.out_proj)),
            own.scaling,
            _Part(block.final_layer_norm, join(block.fc1), join(block.fc2)),
            _activation(block.activation_fn),
        )
        if not own.is_decoder:
            return plain
        cross = block.encoder_attn
        part = _Part(block.encoder_attn_layer_norm, join(cross.q_proj), join(cross.out_proj))
        return replace(plain, cross=part, source=join(cross.k_proj, cross.v_proj))

    def stack(body: Any) -> Network:
        places, attention = body.embed_positions, body.layers[0].self_attn
        return Network(
            embed=lambda tokens, positions: body.layernorm_embedding(
                body.embed_tokens(tokens) + places.weight[positions + places.offset]
            ),
            layers=list(map(layer, body.layers)),
            head=lambda states: states,
            heads=attention.num_heads,
            key_heads=attention.num_heads,
            width=attention.head_dim,
            norms_after=True,
        )

    head, shift = join(model.lm_head), model.final_logits_bias
    decoder, encoder = stack(model.model.decoder), stack(model.model.encoder)
    return replace(decoder, head=lambda states: head(states) + shift, encoder=encoder)


def _gpt2(model: Any, join: Callable[..., Function]) -> Network:
    config, body, head = model.config, model.transformer, join(model.lm_head)
    return Network(
        embed=lambda tokens, positions: body.wte(tokens) + body.wpe(positions),
        layers=[
            _Layer(
                _Part(block.ln_1, join(block.attn.c_attn), join(block.attn.c_proj)),
                block.attn.scaling,
                _Part(block.ln_2, join(block.mlp.c_fc), join(block.mlp.c_proj)),
                _activation(block.mlp.act),
            )
            for block in body.h
        ],
        head=lambda states: head(body.ln_f(states)),
        heads=config.n_head,
        key_heads=config.n_head,
        width=config.n_embd // config.n_head,
    )


def _llama(model: Any, join: Callable[..., Function]) -> Network | None:
    config, body = model.config, model.model
    if getattr(config, "sliding_window", None) or body.rotary_emb.rope_type not in _FIXED_ROTATIONS:
        return None

    def layer(block: Any) -> _Layer:
        own, feed = block.self_attn, block.mlp
        inward = join(feed.gate_proj, feed.up_proj)
        return _Layer(
            _Part(
                _rms_norm(block.input_layernorm),
                join(own.q_proj, own.k_proj, own.v_proj),
                join(own.o_proj),
            ),
            own.scaling,
            _Part(_rms_norm(block.post_attention_layernorm), inward, join(feed.down_proj)),
            _activation(feed.act_fn, gated=True),
            head_norms=(_rms_norm(own.q_norm), _rms_norm(own.k_norm))
            if hasattr(own, "q_norm")
            else None,
        )

    head, norm = join(model.lm_head), _rms_norm(body.norm)
    return Network(
        embed=lambda tokens, _: body.embed_tokens(tokens),
        layers=list(map(layer, body.layers)),
        head=lambda states: head(norm(states)),
        heads=config.num_attention_heads,
        key_heads=config.num_key_value_heads,
        width=body.layers[0].self_attn.head_dim,
        rotation=body.rotary_emb,
    )


_FAMILIES: dict[str, Callable[..., Network | None]] = {
    "T5ForConditionalGeneration": _t5,
    "BartForConditionalGeneration": _bart,
    "GPT2LMHeadModel": _gpt2,
    "LlamaForCausalLM": _llama,
    "MistralForCausalLM": _llama,
    "Qwen2ForCausalLM": _llama,
    "Qwen3ForCausalLM": _llama,
}
# A network refers to parts of its model, never to the whole, so both are freed together.
_built: WeakKeyDictionary[Any, tuple[object, Network | None]] = WeakKeyDictionary()


def _gets_all_threads() -> bool:
    """Whether OpenMP starts as many threads as PyTorch asks for.

    The sparse product and oneDNN's give each thread its rows beforehand. The rows of a thread
    that never starts are left uncomputed, and no error is raised.
    """
    threads, limit = torch.get_num_threads(), os.environ.get("OMP_THREAD_LIMIT", "").strip()
    dynamic = os.environ.get("OMP_DYNAMIC", "").strip().lower() not in ("", "false", "0")
    return threads == 1 or not (dynamic or (limit.isdecimal() and int(limit) < threads))


@torch.no_grad()
def network_of(model: Any) -> Network | None:
    """None for a model that is left to Transformers."""
    family = _FAMILIES.get(type(model).__name__)
    plain = model.dtype == torch.float32 and not getattr(model, "is_quantized", False)
    if family is None or model.device.type != "cpu" or model.training or not plain:
        return None
    if not _gets_all_threads():
        return None
    # Training may go on between two calls, and packed weights would not follow it. A tensor's
    # version counts its changes, but not those made through `.data`, so its last row is read too.
    state = (
        sum(each._version for each in model.parameters() if not each.is_inference()),
        sum(each[-1].double().sum().item() for each in model.parameters()),
    )
    if model not in _built or _built[model][0] != state:
        _built.pop(model, None)
        on_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
        can_pack = on_x86 and torch.backends.mkldnn.is_available()
        packed = can_pack and model.num_parameters() <= _MOST_PACKED
        _built[model] = state, family(model, partial(_linear, packed=packed))
    return _built[model][1]
