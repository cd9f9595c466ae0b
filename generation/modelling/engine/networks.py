"""One decoding step of T5, BART, GPT-2 and Llama-style models, from a loaded model's weights."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import accumulate
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from torch.nn.functional import gelu, linear, scaled_dot_product_attention
from transformers.activations import NewGELUActivation

from generation.modelling.engine.context import Context, WholeText

Function = Callable[[Tensor], Tensor]

# Packed weights are a second copy. A larger model does without, so as to need no more memory.
_MOST_PACKED = 1_000_000_000
_USUAL_ROWS = 16
# The other kinds change with the length of the longest text in a batch.
_FIXED_ROTATIONS = ("default", "linear", "llama3", "yarn")


class Step(NamedTuple):
    """What one search gives the network to read. See `Context.extend`."""

    context: Context | WholeText
    tokens: list[int]
    parents: Tensor | None = None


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

    def read_sources(self, prompts: Sequence[list[int]]) -> list[list[Tensor]]:
        """For each prompt, the keys and values that each layer gets from the encoder."""
        sources: list[list[Tensor]] = [[] for _ in prompts]
        if self.encoder is None:
            return sources
        steps = [Step(WholeText(), prompt) for prompt in prompts]
        states, sizes = self.encoder.head(self.encoder._states(steps)), list(map(len, prompts))
        for layer in self.layers:
            assert layer.source is not None
            found = layer.source(states).view(-1, 2, 1, self.heads, self.width)
            for source, own in zip(sources, found.split_with_sizes(sizes), strict=True):
                source.append(own.permute(1, 2, 3, 0, 4).contiguous())
        return sources

    def new_context(self, source: Sequence[Tensor]) -> Context:
        return Context(len(self.layers), self.key_heads, self.width, source)

    def __call__(self, steps: Sequence[Step]) -> Sequence[Tensor]:
        """For each step, the logits of the next token: (beams or 1, vocabulary)."""
        counts = [1 if step.parents is None else len(step.tokens) for step in steps]
        ends = accumulate(len(step.tokens) for step in steps)
        rows = [row for end, n in zip(ends, counts, strict=True) for row in range(end - n, end)]
        return self.head(self._states(steps)[rows]).split_with_sizes(counts)

    def _states(self, steps: Sequence[Step]) -> Tensor:
        positions = torch.tensor(
            [
                position
                for context, tokens, parents in steps
                for position in context.extend(len(tokens), parents, self.bias)
            ]
        )
        states = self.embed(torch.tensor([at for step in steps for at in step.tokens]), positions)
        angles = None
        if self.rotation is not None:
            cos, sin = (each[0, :, None] for each in self.rotation(states, positions[None]))
            angles = cos, torch.cat([-sin[..., : self.width // 2], sin[..., self.width // 2 :]], -1)
        for index, layer in enumerate(self.layers):
            states = self._add(states, layer.attention, partial(self._attend, steps, index, angles))
            if layer.cross:
                states = self._add(states, layer.cross, partial(self._consult, steps, index))
            states = self._add(states, layer.feed, layer.activation)
        return states

    def _add(self, states: Tensor, part: _Part, inner: Function) -> Tensor:
        if self.norms_after:
            return part.norm(states + part.outward(inner(part.inward(states))))
        return states + part.outward(inner(part.inward(part.norm(states))))

    def _attend(
        self, steps: Sequence[Step], index: int, angles: tuple[Tensor, Tensor] | None, flat: Tensor
    ) -> Tensor:
        layer, sizes = self.layers[index], [len(step.tokens) for step in steps]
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
            paired.copy_(paired * cos + paired.roll(self.width // 2, -1) * signed_sin)
        new = heads[:, self.heads :].unflatten(1, (2, -1)).permute(1, 2, 0, 3)
        own = zip(steps, _by_step(queries, sizes), new.split_with_sizes(sizes, 2), strict=True)
        return _joined(
            [step.context.attend(index, asked, added, layer.scale) for step, asked, added in own]
        )

    def _consult(self, steps: Sequence[Step], index: int, flat: Tensor) -> Tensor:
        """Attention to what the encoder read."""
        sizes = [len(step.tokens) for step in steps]
        queries = _by_step(flat.view(len(flat), -1, self.width), sizes)
        attend = partial(scaled_dot_product_attention, scale=self.layers[index].scale)
        own = zip(steps, queries, strict=True)
        return _joined([attend(asked, *step.context.source[index]) for step, asked in own])


def _by_step(queries: Tensor, sizes: list[int]) -> Sequence[Tensor]:
    return queries.transpose(0, 1)[None].split_with_sizes(sizes, 2)


def _joined(attended: list[Tensor]) -> Tensor:
    return torch.cat(attended, 2)[0].transpose(0, 1).flatten(1)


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
    weight = torch.ops.mkldnn._reorder_linear_weight(torch.cat(weights).contiguous(), _USUAL_ROWS)
    bias = None if biases[0] is None else torch.cat(biases)
    product = torch.ops.mkldnn._linear_pointwise.default
    return lambda rows: product(rows, weight, bias, "none", [], "")


def _activation(module: Any, *, gated: bool = False) -> Function:
    # The same formula, in one pass instead of eight.
    act = partial(gelu, approximate="tanh") if isinstance(module, NewGELUActivation) else module

    def gate(both: Tensor) -> Tensor:
        opening, passing = both.chunk(2, -1)
        return act(opening) * passing

    return gate if gated else act


def _t5(model: Any, join: Callable[..., Function]) -> Network:
    config, head = model.config, join(model.lm_head)

    def layer(first: Any, *others: Any) -> _Layer:
        own, feed = first.SelfAttention, others[-1].DenseReluDense
        inward = (feed.wi_0, feed.wi_1) if config.is_gated_act else (feed.wi,)
        plain = _Layer(
            _Part(first.layer_norm, join(own.q, own.k, own.v), join(own.o)),
            1.0,
            _Part(others[-1].layer_norm, join(*inward), join(feed.wo)),
            _activation(feed.act, gated=config.is_gated_act),
        )
        if not own.is_decoder:
            return plain
        cross = others[0].EncDecAttention
        part = _Part(others[0].layer_norm, join(cross.q), join(cross.o))
        return replace(plain, cross=part, source=join(cross.k, cross.v))

    def stack(body: Any) -> Network:
        count = config.relative_attention_max_distance + 1
        bias = body.block[0].layer[0].SelfAttention.compute_bias(count, count)[0]
        behind, ahead = bias[:, :, 0], bias[:, 0, 1:]
        return Network(
            embed=lambda tokens, _: body.embed_tokens(tokens),
            layers=[layer(*block.layer) for block in body.block],
            head=body.final_layer_norm,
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
                block.input_layernorm, join(own.q_proj, own.k_proj, own.v_proj), join(own.o_proj)
            ),
            own.scaling,
            _Part(block.post_attention_layernorm, inward, join(feed.down_proj)),
            _activation(feed.act_fn, gated=True),
            head_norms=(own.q_norm, own.k_norm) if hasattr(own, "q_norm") else None,
        )

    head = join(model.lm_head)
    return Network(
        embed=lambda tokens, _: body.embed_tokens(tokens),
        layers=list(map(layer, body.layers)),
        head=lambda states: head(body.norm(states)),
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
_built: WeakKeyDictionary[Any, tuple[float, Network | None]] = WeakKeyDictionary()


@torch.no_grad()
def network_of(model: Any) -> Network | None:
    """None for a model that is left to Transformers."""
    family = _FAMILIES.get(type(model).__name__)
    plain = model.dtype == torch.float32 and not getattr(model, "is_quantized", False)
    if family is None or model.device.type != "cpu" or model.training or not plain:
        return None
    # Training may go on between two calls, and packed weights would not follow it.
    state = sum(each[-1].double().sum().item() for each in model.parameters())
    if model not in _built or _built[model][0] != state:
        _built.pop(model, None)
        on_x86 = torch.backends.cpu.get_cpu_capability().startswith("AVX")
        packed = on_x86 and model.num_parameters() <= _MOST_PACKED
        _built[model] = state, family(model, partial(_linear, packed=packed))
    return _built[model][1]
