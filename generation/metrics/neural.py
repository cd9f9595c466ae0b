"""What the metrics that run a model share."""

from abc import abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

from pydantic import Field

from generation.languages import language_name
from generation.metrics.base import (
    NO_MODEL,
    LanguageOptions,
    OutputScorer,
    Sample,
    Undefined,
    Value,
)
from generation.metrics.identity import card_languages, model_identity
from generation.modelling.options import Precision
from generation.words import pattern
from metaphorum.wording import gettext_noop

# A model of one language is kept for texts that nearly all are in it: it reads them best.
_NEARLY_ALL = 0.95
# A mean over fewer of the texts would say nothing about a system.
_FEWEST = 0.1
_UNKNOWN_TOKENS = 1 / 3
_UNREADABLE = Undefined(gettext_noop("much of the text is outside the model's vocabulary"))


class NeuralOptions(LanguageOptions):
    batch_size: int = Field(32, ge=1, le=1024, description="Texts run at once.")
    precision: Precision = Field(
        "float32", description="If automatic, bfloat16 where the device has it: faster, less exact."
    )


def model_settings(name: str, options: NeuralOptions) -> dict[str, object]:
    from generation.modelling.devices import best_device, uses_bfloat16

    halved = uses_bfloat16(best_device(), options.precision)
    return {"model": model_identity(name), "precision": "bfloat16" if halved else "float32"}


class PretrainedScorer(OutputScorer):
    """Runs the model that `options.model` names, or else the default for the texts' languages."""

    # By the codes of the languages that they know, in order of preference.
    defaults: ClassVar[Mapping[str, str]] = {}
    version = 3
    tokenizer: Any

    @classmethod
    def options_for(cls, options: Any, languages: Iterable[frozenset[str]]) -> Any:
        if options.model or not cls.defaults:
            return options
        counts = Counter(frozenset(options.languages) or each for each in languages)
        shares = {
            name: sum(n for each, n in counts.items() if each <= {*known.split()}) / counts.total()
            for known, name in cls.defaults.items()
        }
        best = max(shares, key=lambda name: min(shares[name], _NEARLY_ALL))
        if shares[best] >= _FEWEST:
            return options.model_copy(update={"model": best})
        [(commonest, _count)] = counts.most_common(1)
        unknown = commonest - {*" ".join(cls.defaults).split()} or commonest
        names = " and ".join(map(language_name, sorted(unknown)))
        return Undefined(NO_MODEL.format(language=names))

    def __init__(self, options: Any, language: str) -> None:
        super().__init__(options, language)
        self.model_name: str = options.model
        known = {name: codes.split() for codes, name in self.defaults.items()}
        self.languages = (
            options.languages or known.get(options.model) or card_languages(options.model)
        )

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        texts = {text for sample in samples for text in (sample.output, sample.other) if text}
        refused = {text: self.refusal(text) for text in texts}
        reasons = [refused[sample.output] or refused.get(sample.other) for sample in samples]
        readable = [sample for sample, why in zip(samples, reasons, strict=True) if not why]
        values = iter(self.score_readable(readable) if readable else ())
        return [why or next(values) for why in reasons]

    def refusal(self, text: str) -> Undefined | None:
        """To a model, all the words that it lacks are one word, so unrelated texts would match."""
        ids = self.token_ids(pattern(r"\p{P}").sub(" ", text), add_special_tokens=False)
        unknown = ids.count(self.tokenizer.unk_token_id)
        return _UNREADABLE if unknown > _UNKNOWN_TOKENS * len(ids) else None

    def token_ids(self, text: str, add_special_tokens: bool = True) -> list[int]:
        encoded = self.tokenizer(text, add_special_tokens=add_special_tokens, verbose=False)
        return list(encoded["input_ids"])

    @abstractmethod
    def score_readable(self, samples: Sequence[Sample]) -> Sequence[Value]: ...


class EmbeddingCache:
    """Embeds a text once, whether it comes as an output, an input or a reference.

    Beyond `limit` characters, the texts that have gone unused longest are forgotten.
    """

    def __init__(self, embed: Callable[[list[str]], Sequence[Any]], limit: int) -> None:
        self._embed = embed
        self._limit = limit
        self._kept: dict[str, Any] = {}

    def pairs(self, samples: Sequence[Sample]) -> list[tuple[Any, Any]]:
        texts = dict.fromkeys(text for sample in samples for text in (sample.output, sample.other))
        found = {text: self._kept.pop(text) for text in texts if text in self._kept}
        if new := [text for text in texts if text not in found]:
            found.update(zip(new, self._embed(new), strict=True))
        self._kept.update(found)
        excess = sum(map(len, self._kept)) - self._limit
        for text in list(self._kept):
            if excess > 0:
                del self._kept[text]
                excess -= len(text)
        return [(found[sample.output], found[sample.other]) for sample in samples]
