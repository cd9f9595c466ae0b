"""Options of the nominal metaphor generators. The defaults are the paper's, where it gives any."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from generation.modelling.options import (
    SENTENCE_TOKENS,
    CheckpointName,
    DatasetName,
    DecodingOptions,
    FrozenLayers,
    KeptLayers,
    LoopOptions,
    MaxNewTokens,
    ModelName,
    ModelOptions,
)
from generation.modelling.prompts import ItemTemplate, prompt_fields
from metaphorum.wording import gettext, setting

_START = "The model or checkpoint to start from."
_GPT2 = "uer/gpt2-chinese-cluecorpussmall"

METAPHOR_LABELS = ["1", "metaphor", "yes", "true"]
MetaphorLabels = Annotated[
    list[str],
    Field(min_length=1, description="Labels that mean metaphor; any other means literal."),
]


class LabelledOptions(LoopOptions):
    data: list[DatasetName] = Field(min_length=1, description="Sentences labelled metaphor or not.")
    metaphor_labels: MetaphorLabels = METAPHOR_LABELS


class ClassifierTraining(LabelledOptions):
    model: ModelName = Field("hfl/chinese-roberta-wwm-ext", min_length=1, description=_START)
    test: list[DatasetName] = Field(
        [],
        description="Labelled sentences to measure accuracy on. Without them, a share is held out.",
        json_schema_extra={"trained_on": False},
    )
    held_out: float = Field(0.2, ge=0, le=0.9, description="The share held out if test is empty.")
    kept_layers: KeptLayers = None
    frozen_layers: FrozenLayers = 0


class TargetedOptions(LabelledOptions):
    targets: list[DatasetName] = Field(
        [],
        description="Sentences with a target or tenor column. Other targets are found by rule.",
        json_schema_extra={"trained_on": False},
    )


class Gpt2Training(TargetedOptions):
    model: ModelName = Field(_GPT2, min_length=1, description=_START)
    kept_layers: KeptLayers = None


class BartTraining(TargetedOptions):
    model: ModelName = Field("OpenMOSS-Team/bart-base-chinese", min_length=1, description=_START)
    kept_layers: KeptLayers = None


class MethodTraining(Gpt2Training):
    unlabelled: DatasetName | None = Field(None, description="The corpus for self-training.")
    self_training: bool = Field(True, description="Weigh sentences by Equation 3, not by label.")
    weighting: bool = Field(True, description="Weigh tokens by Equations 4 and 5, not equally.")
    identification_epochs: int = Field(
        3, ge=0, le=10_000, description="Passes of identification alone, which come first."
    )
    epochs: int = Field(
        3, ge=0, le=10_000, description="Passes of the joint loss; 0 trains only an identifier."
    )
    weight_temperature: float = Field(
        1.0, ge=0.001, le=100, description="Below 1 sharpens the token weights of Equation 5."
    )
    min_probability: float = Field(
        0.0, ge=0, lt=1, description="Save time by not modelling sentences less likely than this."
    )
    labelled_repeats: int = Field(
        1, ge=1, le=10_000, description="Times that each labelled sentence comes in a joint epoch."
    )

    @model_validator(mode="after")
    def _trains_something(self) -> Self:
        if not (self.identification_epochs or self.epochs):
            raise ValueError(
                gettext(
                    "{first} and {second} cannot both be 0",
                    first=setting("identification_epochs"),
                    second=setting("epochs"),
                )
            )
        return self


class LstmTraining(TargetedOptions):
    unlabelled: DatasetName | None = Field(None, description="The corpus for pre-training.")
    pretraining_steps: int = Field(50_000, ge=0, description="Steps on the unlabelled corpus.")
    layers: int = Field(3, ge=1, le=8, description="LSTM layers.")
    hidden_size: int = Field(512, ge=4, le=4096, description="The width of each layer.")
    epochs: int = Field(10, ge=1, le=10_000, description="Passes over the labelled metaphors.")
    learning_rate: float = Field(1e-3, gt=0, le=1, description="The peak learning rate of AdamW.")


class SeqGanTraining(LstmTraining):
    layers: int = Field(1, ge=1, le=8, description="LSTM layers.")
    discriminator_steps: int = Field(500, ge=0, description="Steps of the discriminator alone.")
    adversarial_steps: int = Field(200, ge=0, description="Steps that train both networks.")
    adversarial_learning_rate: float = Field(1e-4, gt=0, le=1, description="Their peak rate.")
    rollouts: int = Field(16, ge=1, le=256, description="Roll-outs that value each token.")
    filters: int = Field(100, ge=1, le=1024, description="Discriminator filters of each width.")


class ScopeTraining(LoopOptions):
    model: ModelName = Field("facebook/bart-large", min_length=1, description=_START)
    data: list[DatasetName] = Field(
        min_length=1, description="Literal English sentences, each with a simile as its reference."
    )


class _Beams(DecodingOptions):
    outputs: int = Field(12, ge=1, le=100, description="Ranked outputs for each target word.")
    num_beams: int = Field(12, ge=1, le=100, description="Beam width; 1 is greedy decoding.")
    max_new_tokens: MaxNewTokens = SENTENCE_TOKENS


class TargetOptions(_Beams):
    begin_with_target: bool = Field(True, description="Open each output with its target word.")


class ScopeOptions(_Beams):
    model: ModelName = Field(min_length=1, description="Turns a literal sentence into a simile.")
    to_english: ModelName = Field(
        "Helsinki-NLP/opus-mt-zh-en", min_length=1, description="Translates Chinese target words."
    )
    from_english: ModelName = Field(
        "Helsinki-NLP/opus-mt-en-zh", min_length=1, description="Translates their outputs back."
    )
    property_model: ModelName = Field(
        "google/flan-t5-base", min_length=1, description="Names what a word stands for, as COMET."
    )
    property_prompt: ItemTemplate = Field(
        "Answer with one abstract noun. What is {text} a symbol of?",
        description="What the property model is asked.",
    )
    literal: ItemTemplate = Field(
        "{text} is a symbol of {property}", description="The sentence that becomes a simile."
    )

    @model_validator(mode="after")
    def _templates_can_be_filled(self) -> Self:
        if prompt_fields(self.property_prompt) != ["text"]:
            raise ValueError(
                gettext("{field} can name only {{text}}", field=setting("property_prompt"))
            )
        if set(prompt_fields(self.literal)) - {"text", "property"}:
            raise ValueError(
                gettext("{field} can name only {{text}} and {{property}}", field=setting("literal"))
            )
        return self


class ClassifierOptions(ModelOptions):
    model: CheckpointName = Field(min_length=1, description="A cmc-classifier checkpoint.")
