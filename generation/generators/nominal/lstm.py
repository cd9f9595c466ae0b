"""The RNN baseline: an LSTM over characters, shaped so that transformers can search its beams."""

from collections import Counter
from collections.abc import Sequence
from itertools import chain
from typing import Any

import tokenizers
import torch
import transformers
from torch import Tensor
from transformers.modeling_outputs import CausalLMOutput

from generation.generators.nominal.language import Layout, fine_tuning, language_loss
from generation.generators.nominal.options import LstmTraining, TargetOptions
from generation.generators.nominal.sentences import Sentence, read_metaphors
from generation.generators.nominal.writers import LanguageWriter
from generation.modelling.batching import Batches
from generation.modelling.devices import best_device
from generation.modelling.examples import Example, ExampleFile
from generation.training.loop import Phase, train
from generation.training.run import Trained, TrainingRun

State = tuple[Tensor, Tensor]

_VOCABULARY = 8000
_SENTENCES_FOR_VOCABULARY = 100_000


class LstmConfig(transformers.PreTrainedConfig):  # type: ignore[misc]
    model_type = "metaphorum-lstm"
    vocab_size: int = _VOCABULARY
    hidden_size: int = 512
    num_hidden_layers: int = 3


class LstmModel(transformers.PreTrainedModel, transformers.GenerationMixin):  # type: ignore[misc]
    config_class = LstmConfig

    def __init__(self, config: LstmConfig) -> None:
        super().__init__(config)
        width = config.hidden_size
        self.embedding = torch.nn.Embedding(config.vocab_size, width)
        self.lstm = torch.nn.LSTM(width, width, config.num_hidden_layers, batch_first=True)
        self.norm = torch.nn.LayerNorm(width)
        self.output = torch.nn.Linear(width, config.vocab_size)
        self.post_init()

    def _init_weights(self, module: torch.nn.Module) -> None:
        """Keep PyTorch's own initial weights, as the paper does."""

    def read(self, ids: Tensor, state: State | None = None) -> tuple[Tensor, State]:
        """[B, T] → [B, T, width], and the state after the last token."""
        hidden, after = self.lstm(self.embedding(ids), state)
        return self.norm(hidden), after

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor | None = None, cache: Any = None, **_: Any
    ) -> CausalLMOutput:
        if cache is None:
            return CausalLMOutput(logits=self.output(self.read(input_ids)[0]))
        # A search reorders its cache along with its beams, so the state travels in there:
        # h as the keys and c as the values, [B, layers, tokens so far, width].
        state = None
        if cache.get_seq_length():
            state = _newest(cache.layers[0].keys, cache.layers[0].values)
        real = torch.ones_like(input_ids) if attention_mask is None else attention_mask
        real = real[:, -input_ids.shape[1] :]
        for ids, keep in zip(input_ids.T, real.T, strict=True):
            hidden, after = self.read(ids[:, None], state)
            # Padding is on the left, and must leave the state at zero.
            h, c = ((part * keep[None, :, None]).transpose(0, 1)[:, :, None] for part in after)
            state = _newest(*cache.update(h, c, 0))
        return CausalLMOutput(logits=self.output(hidden))


def _newest(keys: Tensor, values: Tensor) -> State:
    h, c = (part[:, :, -1].transpose(0, 1).contiguous() for part in (keys, values))
    return h, c


transformers.AutoConfig.register(LstmConfig.model_type, LstmConfig)
transformers.AutoModelForCausalLM.register(LstmConfig, LstmModel)


def load_lstm(options: TargetOptions) -> LanguageWriter:
    """Loading through this module is what makes the architecture known to transformers."""
    return LanguageWriter(options)


def _character_tokenizer(metaphors: Sequence[Sentence], corpus: Sequence[Example]) -> Any:
    spread = corpus[:: 1 + len(corpus) // _SENTENCES_FOR_VOCABULARY]
    texts = [row.text for row in metaphors] + [row.text for row in spread]
    counts = Counter(chain.from_iterable(texts))
    special = {"pad_token": "<pad>", "unk_token": "<unk>", "bos_token": "<s>", "eos_token": "</s>"}
    tokens = [*special.values(), *(character for character, _ in counts.most_common(_VOCABULARY))]
    vocabulary = {token: number for number, token in enumerate(tokens)}
    inner = tokenizers.Tokenizer(tokenizers.models.WordLevel(vocabulary, "<unk>"))
    inner.pre_tokenizer = tokenizers.pre_tokenizers.Split(tokenizers.Regex(r"[\s\S]"), "isolated")
    inner.decoder = tokenizers.decoders.Fuse()
    return transformers.PreTrainedTokenizerFast(tokenizer_object=inner, **special)


class LstmTrainer:
    """A new LSTM, and the two phases that teach it: the unlabelled corpus, then the metaphors."""

    def __init__(self, options: LstmTraining, run: TrainingRun) -> None:
        self.metaphors = read_metaphors(options, run.log)
        self._corpus = ExampleFile(options.unlabelled) if options.unlabelled else ()
        self._run = run
        tokenizer = _character_tokenizer(self.metaphors, self._corpus)
        config = LstmConfig(
            vocab_size=len(tokenizer),
            hidden_size=options.hidden_size,
            num_hidden_layers=options.layers,
        )
        self.model = LstmModel(config).to(best_device())
        self.layout = Layout.for_training(tokenizer, self.model, options)
        self._cut = self.layout.report_cut(chain(self.metaphors, self._corpus), run)
        self.phases = [fine_tuning(self.model, self.layout, self.metaphors, options)]
        if self._corpus:
            self.phases.insert(0, self._pretraining(options))
        else:
            run.log("There is no unlabelled corpus, so the LSTM is not pre-trained.")

    def _pretraining(self, options: LstmTraining) -> Phase:
        batches = Batches(
            self._corpus, options.batch_size, seed=options.seed, length=lambda row: len(row.text)
        )

        def loss(step: int) -> Tensor:
            rows = [Sentence(example.text) for example in batches[step]]
            return language_loss(self.model, self.layout, rows)

        return Phase("pre-training", options.pretraining_steps, loss)

    def save(self) -> Trained:
        self.model.save_pretrained(self._run.output)
        self.layout.tokenizer.save_pretrained(self._run.output)
        sizes = {"metaphors": len(self.metaphors), "unlabelled": len(self._corpus)}
        return Trained(sizes | self._cut)


def train_lstm(options: LstmTraining, run: TrainingRun) -> Trained:
    trainer = LstmTrainer(options, run)
    train(trainer.model, trainer.phases, options, run)
    return trainer.save()
