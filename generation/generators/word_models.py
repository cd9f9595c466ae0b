"""The models behind the metrics `metaphor_share` and `novelty`, which train as generators do."""

from statistics import fmean

from generation.generators.base import Explanation, Generator
from generation.languages import LanguageMix, unread_language
from generation.wordlevel.options import NoveltyTraining, WordTraining, WordTrial
from generation.words import is_word, split_words
from metaphorum.errors import InputError
from metaphorum.wording import gettext

_TRAINING = "generation.wordlevel.training"


class WordExplainer:
    """A word-level model on the page where a checkpoint is tried."""

    def __init__(self, options: WordTrial) -> None:
        from generation.wordlevel.model import WordModel

        self._model = WordModel.load(options.model)

    def explain(self, text: str) -> Explanation:
        tokens = split_words(text)
        known = self._model.settings.languages
        # One short text has no company to be judged in, so the model's own language is presumed.
        language = LanguageMix([text], known[0] if len(known) == 1 else None).of(text)
        if reason := unread_language(language, known):
            raise InputError(gettext("There is no prediction, as {reason}.", reason=reason))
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


GENERATORS = [
    Generator(
        name="metaphor-words",
        summary="Marks the metaphoric words of a sentence; trained on a corpus such as VUA.",
        options=WordTrial,
        load=f"{__name__}:WordExplainer",
        writes=False,
        train_options=WordTraining,
        train=f"{_TRAINING}:train_classifier",
    ),
    Generator(
        name="word-novelty",
        summary="Rates how novel each word's use is; trained on scores such as Do Dinh's.",
        options=WordTrial,
        load=f"{__name__}:WordExplainer",
        writes=False,
        train_options=NoveltyTraining,
        train=f"{_TRAINING}:train_regressor",
    ),
]
