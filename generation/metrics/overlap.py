"""BLEU, chrF and TER, as sacreBLEU computes them for a sentence or a corpus."""

from abc import abstractmethod
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import Any

from generation.metrics.base import (
    Metric,
    OutputScorer,
    Sample,
    Scorer,
    SystemScorer,
    Undefined,
    Value,
    against_both,
)
from generation.words import is_chinese, is_japanese, space_punctuation, space_words, splitter_name
from metaphorum.wording import gettext_noop


class _SacreBleu(Scorer):
    """Holds the metric twice: with its usual tokeniser, and with the one for Chinese.

    The usual one finds words by their spaces, so other scripts get those first.
    """

    summary: Mapping[str, object]
    version = 2

    def __init__(self, options: Any, language: str) -> None:
        import sacrebleu

        super().__init__(options, language)
        self.by_script = {chinese: self.build(sacrebleu, chinese) for chinese in (False, True)}

    @abstractmethod
    def build(self, sacrebleu: Any, chinese: bool) -> Any: ...

    def spaced(self, text: str, japanese: bool) -> str:
        return space_words(text, japanese=japanese)

    def prepared(self, sample: Sample, chinese: bool) -> tuple[str, str]:
        if chinese:
            return sample.output, sample.other
        japanese = is_japanese(sample.output + sample.other)
        return self.spaced(sample.output, japanese), self.spaced(sample.other, japanese)

    def settings(self) -> Mapping[str, object]:
        splitter = {"tok-unspaced": splitter_name()} if "tok" in self.summary else {}
        return {**self.summary, **splitter, "sacrebleu": version("sacrebleu")}


class _Bleu(_SacreBleu):
    summary = {"case": "mixed", "tok": "13a", "tok-chinese": "zh", "smooth": "exp"}

    def build(self, sacrebleu: Any, chinese: bool) -> Any:
        return sacrebleu.BLEU(
            tokenize="zh" if chinese else "13a",
            effective_order=isinstance(self, OutputScorer),
            force=True,  # no warning about tokenised text
        )

    def spaced(self, text: str, japanese: bool) -> str:
        return space_punctuation(super().spaced(text, japanese))


class _Chrf(_SacreBleu):
    summary = {"case": "mixed", "nc": 6, "nw": 0, "beta": 2, "space": "no"}
    version = 1

    def build(self, sacrebleu: Any, chinese: bool) -> Any:
        return sacrebleu.CHRF()

    def spaced(self, text: str, japanese: bool) -> str:
        return text


class _Ter(_SacreBleu):
    summary = {"case": "lc", "tok": "tercom", "tok-chinese": "normalized+asian"}

    def build(self, sacrebleu: Any, chinese: bool) -> Any:
        return sacrebleu.TER(normalized=chinese, asian_support=chinese)


class _OfSentence(_SacreBleu, OutputScorer):
    if_empty = 0.0

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        return [self._score(sample) for sample in samples]

    def _score(self, sample: Sample) -> float:
        chinese = is_chinese(sample.output + sample.other)
        output, other = self.prepared(sample, chinese)
        return float(self.by_script[chinese].sentence_score(output, [other]).score)


class _OfCorpus(_SacreBleu, SystemScorer):
    def settings(self) -> Mapping[str, object]:
        return {**super().settings(), "language": self.language}

    def score_systems(self, systems: Mapping[str, Sequence[Sample]]) -> dict[str, Value]:
        return {name: self._score([s for s in systems[name] if s.other]) for name in systems}

    def _score(self, samples: Sequence[Sample]) -> Value:
        if not samples:
            return Undefined(gettext_noop("none of the system's items has a text to compare with"))
        chinese = self.language == "zh"
        outputs, others = zip(*(self.prepared(s, chinese) for s in samples), strict=True)
        return float(self.by_script[chinese].corpus_score(outputs, [others]).score)


class SentenceBleu(_Bleu, _OfSentence):
    pass


class SentenceChrf(_Chrf, _OfSentence):
    pass


class SentenceTer(_Ter, _OfSentence):
    if_empty = 100.0


class CorpusBleu(_Bleu, _OfCorpus):
    pass


class CorpusChrf(_Chrf, _OfCorpus):
    pass


class CorpusTer(_Ter, _OfCorpus):
    pass


METRICS: list[Metric] = [
    *against_both("bleu", "Sentence BLEU, 0 to 100", "higher", SentenceBleu),
    *against_both("chrf", "Character n-gram F-score, 0 to 100", "higher", SentenceChrf),
    *against_both("ter", "Edits per 100 words", "lower", SentenceTer),
    *against_both("corpus_bleu", "BLEU of a system's outputs together", "higher", CorpusBleu),
    *against_both("corpus_chrf", "chrF of a system's outputs together", "higher", CorpusChrf),
    *against_both("corpus_ter", "TER of a system's outputs together", "lower", CorpusTer),
]
