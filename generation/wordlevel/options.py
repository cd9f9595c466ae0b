"""How the word-level models are trained and tried."""

from pydantic import Field

from generation.modelling.options import (
    CheckpointName,
    CorpusName,
    FrozenLayers,
    LoopOptions,
    ModelName,
    Options,
)


class WordTraining(LoopOptions):
    model: ModelName = Field(
        "FacebookAI/roberta-base", min_length=1, description="The encoder to start from."
    )
    data: list[CorpusName] = Field(
        min_length=1,
        description="VUA's folder, a dataset of a round's spans, or JSON Lines with tokens, "
        "metaphor or novelty, and split.",
    )
    batch_size: int = Field(16, ge=1, le=4096, description="Sentences in each step.")
    max_length: int = Field(256, ge=4, le=512, description="Longer sentences are read in parts.")
    frozen_layers: FrozenLayers = 0
    dropout: float = Field(0.1, ge=0, lt=1, description="0 is faster, and suits a single epoch.")
    held_out: float = Field(
        0.05, gt=0, le=0.5, description="The share of training rows that stands in for a dev split."
    )


class NoveltyTraining(WordTraining):
    model: ModelName = Field(
        "google-bert/bert-base-uncased", min_length=1, description="The encoder to start from."
    )


class WordTrial(Options):
    model: CheckpointName = Field(min_length=1, description="The trained word-level model.")
