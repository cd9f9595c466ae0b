"""The builders' options. Importable without torch."""

from pydantic import Field

from generation.modelling.options import (
    DatasetName,
    FileName,
    ModelName,
    Options,
    Precision,
)


class BuilderOptions(Options):
    framenet: FileName = Field(
        min_length=1, description="FrameNet 1.7: its folder, or an uploaded zip of it."
    )
    exclude: list[DatasetName] = Field(
        [], description="Test datasets. No pair will have one of their texts or references."
    )
    model: ModelName = Field(
        "google-bert/bert-base-uncased",
        min_length=1,
        description="The masked language model that chooses the new word.",
    )
    max_sentences: int | None = Field(
        None, ge=1, description="Try at most this many sentences; by default all."
    )
    max_words: int = Field(60, ge=3, le=200, description="Leave out longer sentences.")
    min_probability: float = Field(
        5e-4, ge=0, lt=1, description="Drop a pair whose new word the model finds less likely."
    )
    valid_share: float = Field(
        0.05, ge=0, lt=1, description="Share of sentences whose pairs are kept for validation."
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds the choice of sentences.")
    batch_size: int = Field(64, ge=1, le=1024, description="Sentences run at once.")
    precision: Precision = Field(
        "auto", description="If automatic, bfloat16 where the device has it."
    )


class MetaNetOptions(BuilderOptions):
    metanet: FileName = Field(min_length=1, description="MetaNet's metanetdata.ttl.")
    follow_parents: bool = Field(
        True, description="Use a parent frame's FrameNet links or words where a frame has none."
    )
    pairs_per_sentence: int | None = Field(
        None,
        ge=1,
        description="Keep at most this many pairs for a word, from its nearest mappings.",
    )
    max_pieces: int = Field(3, ge=1, le=6, description="The most word pieces in a new word.")
    check_meaning: bool = Field(
        True, description="Choose words that keep the meaning, with WordNet. The paper does not."
    )
    entailment_model: ModelName = Field(
        "cross-encoder/nli-MiniLM2-L6-H768",
        min_length=1,
        description="The model that judges whether each side of a pair entails the other.",
    )
    min_entailment: float = Field(
        0.98, ge=0, le=1, description="The least probability of entailment, in both directions."
    )


class PoetryOptions(BuilderOptions):
    data: list[DatasetName] = Field(min_length=1, description="Lines of poetry, one an item.")
    classifier: ModelName = Field(
        min_length=1, description="The word-level metaphor classifier, trained on VUA."
    )
    embedder: ModelName = Field(
        "sentence-transformers/all-MiniLM-L6-v2",
        min_length=1,
        description="The sentence encoder behind the meaning filter and the frame tagger.",
    )
    min_probability: float = Field(
        0.005, ge=0, lt=1, description="Drop a pair whose new word the model finds less likely."
    )
    min_similarity: float = Field(
        0.85, ge=-1, le=1, description="The least cosine similarity between the two sides."
    )
    check_literal: bool = Field(
        True, description="Keep a new verb only if the classifier calls it literal."
    )
    candidates: int = Field(5, ge=1, le=50, description="Replacements tried for each verb.")
