"""The models behind the metrics `metaphor_share` and `novelty`, which train as generators do."""

from generation.generators.base import Generator
from generation.metrics.wordlevel.options import NoveltyTraining, WordTraining, WordTrial

_PACKAGE = "generation.metrics.wordlevel"

GENERATORS = [
    Generator(
        name="metaphor-words",
        summary="Marks the metaphoric words of a sentence; trained on a corpus such as VUA.",
        options=WordTrial,
        load=f"{_PACKAGE}.trial:WordExplainer",
        writes=False,
        train_options=WordTraining,
        train=f"{_PACKAGE}.training:train_classifier",
    ),
    Generator(
        name="word-novelty",
        summary="Rates how novel each word's use is; trained on scores such as Do Dinh's.",
        options=WordTrial,
        load=f"{_PACKAGE}.trial:WordExplainer",
        writes=False,
        train_options=NoveltyTraining,
        train=f"{_PACKAGE}.training:train_regressor",
    ),
]
