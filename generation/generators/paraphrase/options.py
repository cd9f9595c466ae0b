"""The paraphrase generators' options. The paper gives the model and the prompts, and no more."""

from pydantic import Field

from generation.modelling.options import (
    SENTENCE_TOKENS,
    DatasetName,
    DecodingOptions,
    FileName,
    FrozenLayers,
    MaxNewTokens,
    ModelName,
    ModelOptions,
    TrainOptions,
    Trim,
)
from generation.modelling.prompts import ItemTemplate

_FREE = "Activate metaphors: {text}"
_CONTROLLED = "Activate metaphors from {target_domain} to {source_domain}: {text}"
_PROMPT_HELP = "What the model reads. A checkpoint remembers the one it was trained with."


class FreeOptions(DecodingOptions):
    prompt: ItemTemplate = Field(_FREE, max_length=2000, description=_PROMPT_HELP)
    max_new_tokens: MaxNewTokens = SENTENCE_TOKENS
    batch_size: int = Field(32, ge=1, le=1024, description="Inputs run at once.")


class ControlledOptions(FreeOptions):
    prompt: ItemTemplate = Field(_CONTROLLED, max_length=2000, description=_PROMPT_HELP)


class FreeTrainOptions(TrainOptions):
    model: ModelName = Field(
        "google-t5/t5-base", min_length=1, description="The model or checkpoint to start from."
    )
    data: list[DatasetName] = Field(
        min_length=1, description="Pairs: the text is literal and the reference is its metaphor."
    )
    exclude: list[DatasetName] = Field(
        [],
        description="Test datasets. Pairs that share a sentence with one are left out.",
        json_schema_extra={"left_out": True},
    )
    prompt: ItemTemplate = Field(_FREE, max_length=2000, description=_PROMPT_HELP)
    learning_rate: float = Field(3e-4, gt=0, le=1, description="The peak learning rate of AdamW.")
    dropout: float = Field(0.1, ge=0, lt=1, description="0 is faster, and safe for one epoch.")
    freeze_embeddings: bool = Field(False, description="Leave the word embeddings as they are.")
    frozen_layers: FrozenLayers = 0
    change_weight: float = Field(
        1.0,
        ge=1,
        le=100,
        description="The weight of tokens that a pair changes. 4 gives fewer copies of the input.",
    )


class ControlledTrainOptions(FreeTrainOptions):
    prompt: ItemTemplate = Field(_CONTROLLED, max_length=2000, description=_PROMPT_HELP)
    metanet: FileName | None = Field(
        None, description="MetaNet, for the try-it page's menu; by default the pairs' own mappings."
    )


class NaiveOptions(ModelOptions):
    model: ModelName = Field(
        "google/flan-t5-base",
        min_length=1,
        description="An encoder-decoder model that paraphrases.",
    )
    prompt: ItemTemplate = Field(
        "{text}\n\nSay the same thing in other words.",
        max_length=2000,
        description="What the model reads.",
    )
    candidates: int = Field(10, ge=1, le=100, description="Paraphrases drawn for each sentence.")
    temperature: float = Field(1.0, ge=0.01, le=100, description="Higher is more varied.")
    top_k: int = Field(20, ge=0, description="Draw from the k likeliest tokens; 0 keeps all.")
    max_new_tokens: MaxNewTokens = SENTENCE_TOKENS
    trim: Trim = False
