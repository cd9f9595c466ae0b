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
from generation.words import is_chinese


class _SacreBleu(Scorer):
    """Holds the metric twice: with its usual tokeniser, and with the one for Chinese."""

    summary: Mapping[str, object]

    def __init__(self, options: Any, language: str) -> None:
        import sacrebleu

        super().__init__(options, language)
        self.by_script = {chinese: self.build(sacrebleu, chinese) for chinese in (False, True)}

    @abstractmethod
    def build(self, sacrebleu: Any, chinese: bool) -> Any: ...

    def settings(self) -> Mapping[str, object]:
        return {**self.summary, "sacrebleu": version("sacrebleu")}


class _Bleu(_SacreBleu):
    summary = {"case": "mixed", "tok": "13a", "tok-chinese": "zh", "smooth": "exp"}

    def build(self, sacrebleu: Any, chinese: bool) -> Any:
        return sacrebleu.BLEU(
            tokenize="zh" if chinese else "13a",
            effective_order=isinstance(self, OutputScorer),
            force=True,  # no warning about tokenised text
        )


class _Chrf(_SacreBleu):
    summary = {"case": "mixed", "nc": 6, "nw": 0, "beta": 2, "space": "no"}

    def build(self, sacrebleu: Any, chinese: bool) -> Any:
        return sacrebleu.CHRF()


class _Ter(_SacreBleu):
    summary = {"case": "lc", "tok": "tercom", "tok-chinese": "normalized+asian"}

    def build(self, sacrebleu: Any, chinese: bool) -> Any:
        return sacrebleu.TER(normalized=chinese, asian_support=chinese)


class _OfSentence(_SacreBleu, OutputScorer):
    if_empty = 0.0

    def score(self, samples: Sequence[Sample]) -> list[Value]:
        return [
            self.by_script[is_chinese(s.output + s.other)].sentence_score(s.output, [s.other]).score
            for s in samples
        ]


class _OfCorpus(_SacreBleu, SystemScorer):
    def settings(self) -> Mapping[str, object]:
        return {**super().settings(), "language": self.language}

    def score_systems(self, systems: Mapping[str, Sequence[Sample]]) -> dict[str, Value]:
        return {name: self._score([s for s in systems[name] if s.other]) for name in systems}

    def _score(self, samples: Sequence[Sample]) -> Value:
        if not samples:
            return Undefined("none of the system's items has a text to compare with")
        outputs, others = [s.output for s in samples], [s.other for s in samples]
        return float(self.by_script[self.language == "zh"].corpus_score(outputs, [others]).score)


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
