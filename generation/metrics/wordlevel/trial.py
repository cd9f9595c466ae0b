"""A word-level model on the page where a checkpoint is tried."""

from statistics import fmean

from generation.generators.base import Explanation
from generation.metrics.wordlevel.model import WordModel
from generation.metrics.wordlevel.options import WordTrial
from generation.metrics.words import is_word, split_words, unread_language
from metaphorum.errors import InputError


class WordExplainer:
    def __init__(self, options: WordTrial) -> None:
        self._model = WordModel.load(options.model)

    def explain(self, text: str) -> Explanation:
        tokens = split_words(text)
        if reason := unread_language(text, self._model.settings.languages):
            raise InputError(f"There is no prediction, as {reason}.")
        [values] = self._model.predict([tokens])
        words = [pair for pair in zip(tokens, values, strict=True) if is_word(pair[0])]
        if not words:
            summary = "The text has no words."
        elif self._model.settings.task == "novelty":
            summary = f"Mean novelty: {fmean(value for _, value in words):.2f}"
        else:
            found = [word for word, value in words if value >= self._model.threshold]
            summary = f"Metaphoric words: {', '.join(found) or 'none'}"
        return Explanation(tokens, values, summary)
