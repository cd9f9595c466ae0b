"""The SCOPE baseline as Appendix B uses it: an English simile writer between two translations."""

import re
from collections.abc import Sequence
from typing import Any

from transformers import AutoModelForSeq2SeqLM

from generation.generators.nominal.options import ScopeOptions, ScopeTraining
from generation.modelling.decoding import decode
from generation.modelling.examples import Example, made_from, read_examples
from generation.modelling.loading import load_model, load_tokenizer
from generation.modelling.prompts import fill_prompt
from generation.training.finetuning import fine_tune
from generation.training.run import Trained, TrainingRun
from metaphorum.errors import InputError
from metaphorum.text import detokenise, language_of
from metaphorum.wording import gettext

_COMPARISON = re.compile(r"\b(?:like|as)\b.*", re.IGNORECASE | re.DOTALL)
# Two steps ask for a single word, which only feeds the next step.
_WORD_TOKENS = 8


def join_simile(literal: str, simile: str) -> str:
    """The simile from its comparator on: Autumn is a symbol of passion, like a lover."""
    comparison = _COMPARISON.search(simile)
    parts = (literal.rstrip(" ."), (comparison[0] if comparison else simile).strip(" ."))
    joined = ", ".join(filter(None, parts))
    return made_from(f"{joined[:1].upper()}{joined[1:]}.", simile)


class ScopeWriter:
    """Each output comes from another property. English target words are not translated."""

    def __init__(self, options: ScopeOptions) -> None:
        self.options = options
        self._loaded: dict[str, tuple[Any, Any]] = {}

    def _run(self, name: str, texts: Sequence[str], **changes: int) -> list[list[str]]:
        if not texts:
            return []
        if name not in self._loaded:
            self._loaded[name] = load_model(AutoModelForSeq2SeqLM, name), load_tokenizer(name)
        options = self.options.model_copy(update={"outputs": 1, **changes})
        items = [Example(text, key=text) for text in texts]
        return decode(*self._loaded[name], items, texts, options)

    def _best(self, name: str, texts: Sequence[str], **changes: int) -> dict[str, str]:
        distinct = list(dict.fromkeys(texts))
        found = self._run(name, distinct, **changes)
        return {text: outputs[0] for text, outputs in zip(distinct, found, strict=True)}

    def generate(self, items: Sequence[Example]) -> list[list[str]]:
        options = self.options
        targets = [item.text.strip() for item in items]
        foreign = [target for target in targets if language_of(target) != "en"]
        english = self._best(options.to_english, foreign, max_new_tokens=_WORD_TOKENS)
        words = [english.get(target, "").strip(" .") or target for target in targets]
        properties = self._run(
            options.property_model,
            [fill_prompt(options.property_prompt, Example(word)) for word in words],
            outputs=options.outputs,
            max_new_tokens=_WORD_TOKENS,
        )
        literals = [
            [self._literal(word, found) for found in each]
            for word, each in zip(words, properties, strict=True)
        ]
        similes = self._best(options.model, [literal for each in literals for literal in each])
        joined = [[join_simile(literal, similes[literal]) for literal in each] for each in literals]
        outputs = list(zip(targets, joined, strict=True))
        returning = [text for target, texts in outputs if target in english for text in texts]
        back = self._best(options.from_english, returning)
        return [
            [
                made_from(back[text], text, back[text]) if target in english else text
                for text in texts
            ]
            for target, texts in outputs
        ]

    def _literal(self, word: str, found: str) -> str:
        fields = {"property": found.strip(" .").lower() or word}
        return fill_prompt(self.options.literal, Example(word, fields=fields))


def train_scope(options: ScopeTraining, run: TrainingRun) -> Trained:
    pairs = [
        (row.text, detokenise(row.reference))
        for row in read_examples(options.data)
        # FLUTE also pairs each simile with a sentence that says the opposite.
        if row.reference and row.label.casefold() != "contradiction"
    ]
    if not pairs:
        raise InputError(
            gettext(
                "SCOPE learns from pairs: a literal sentence as the text, and its simile as the "
                "reference. Import the data with both columns."
            )
        )
    model = load_model(AutoModelForSeq2SeqLM, options.model)
    cut = fine_tune(model, load_tokenizer(options.model), pairs, options, run)
    return Trained({"pairs": len(pairs), **cut})
