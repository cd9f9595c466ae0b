"""A metaphor-naive baseline with section 4.2's selection rule. It is not SOW-REAP.

SOW-REAP varies its candidates by reordering the input; this draws them at random. Both keep the
one that their model finds most probable.
"""

from collections.abc import Sequence

from transformers import AutoModelForSeq2SeqLM

from generation.generators.paraphrase.likelihood import log_probabilities
from generation.generators.paraphrase.options import NaiveOptions
from generation.generators.paraphrase.prompts import paraphrase_prompt
from generation.modelling.decoding import decode
from generation.modelling.examples import Example
from generation.modelling.loading import load_model, load_tokenizer
from generation.modelling.options import DecodingOptions
from metaphorum.text import is_copy


class NaiveParaphraser:
    def __init__(self, options: NaiveOptions) -> None:
        self._options = options
        self._model = load_model(AutoModelForSeq2SeqLM, options.model)
        self._tokenizer = load_tokenizer(options.model)
        self._sampling = DecodingOptions(
            **options.model_dump(exclude={"prompt", "candidates"}),
            sample=True,
            outputs=options.candidates,
        )

    def generate(self, items: Sequence[Example]) -> list[list[str]]:
        options = self._options
        prompts = [paraphrase_prompt(options.prompt, item) for item in items]
        drawn = decode(self._model, self._tokenizer, items, prompts, self._sampling)
        # A copy is nearly always the most probable output, so it counts only if nothing else came.
        candidates = [
            [(prompt, text) for text in texts if text.strip() and not is_copy(item.text, text)]
            or [(prompt, texts[0])]
            for item, prompt, texts in zip(items, prompts, drawn, strict=True)
        ]
        distinct = list(dict.fromkeys(pair for pairs in candidates for pair in pairs))
        scores = log_probabilities(
            self._model, self._tokenizer, distinct, options.batch_size, options.precision
        )
        score_of = dict(zip(distinct, scores, strict=True))
        return [[max(pairs, key=score_of.__getitem__)[1]] for pairs in candidates]
