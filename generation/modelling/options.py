"""Option models, from which forms, API fields and command-line flags are made.

An option that names something outside itself says so by its type. The platform checks that the
user may read that thing, and hands the worker a local path in place of the name.
"""

from collections.abc import Callable, Mapping
from enum import Enum
from typing import Annotated, Any, Literal, Self, TypeVar, cast, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator, model_validator

from metaphorum.errors import InputError, describe_faults
from metaphorum.wording import gettext, setting


class Reference(Enum):
    MODEL = "model"
    CHECKPOINT = "checkpoint"
    DATASET = "dataset"
    FILE = "file"
    CORPUS = "corpus"


ModelName = Annotated[str, Reference.MODEL]
"""A Hugging Face name, a model folder or a checkpoint. Arrives as a hub name or a folder."""

CheckpointName = Annotated[str, Reference.CHECKPOINT]
"""Something trained here. Arrives as a folder."""

DatasetName = Annotated[str, Reference.DATASET]
"""A dataset, or a file of one sentence a line. Arrives as a path for `ExampleFile`."""

FileName = Annotated[str, Reference.FILE]
"""A resource, such as a norms file. Arrives as the path of a file or folder."""

CorpusName = Annotated[str, Reference.CORPUS]
"""A resource in a format of its own, which arrives as it is, or else a dataset."""

Precision = Literal["auto", "float32"]

KeptLayers = Annotated[
    int | None,
    Field(
        ge=1,
        le=200,
        description="Save time by keeping only this many of the model's lowest layers.",
    ),
]
FrozenLayers = Annotated[
    int,
    Field(ge=0, le=200, description="Save time by not training this many of the lowest layers."),
]
MaxNewTokens = Annotated[
    int,
    Field(ge=1, le=32_768, description="An output stops after this many tokens, marked as cut."),
]
Trim = Annotated[
    bool,
    Field(description="Remove white space around an output, and beside Chinese characters."),
]
SENTENCE_TOKENS = 512
"""The default limit of the generators that write one sentence."""


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    @field_validator("*", mode="before")
    @classmethod
    def _can_be_stored(cls, value: Any) -> Any:
        if any("\0" in str(each) for each in (value if isinstance(value, list) else [value])):
            raise ValueError(gettext("remove the NUL character"))
        return value


class ModelOptions(Options):
    """What every generator takes."""

    model: ModelName = Field(min_length=1, description="The model or checkpoint that writes.")
    seed: int = Field(0, ge=0, lt=2**32, description="The same seed gives the same outputs.")
    batch_size: int = Field(16, ge=1, le=1024, description="Inputs run at once.")
    precision: Precision = Field(
        "auto", description="If automatic, bfloat16 where the device has it."
    )


class DecodingOptions(ModelOptions):
    outputs: int = Field(1, ge=1, le=100, description="Ranked outputs for each item.")
    num_beams: int = Field(1, ge=1, le=100, description="Beam width; 1 is greedy decoding.")
    max_new_tokens: MaxNewTokens = 2048
    sample: bool = Field(False, description="Draw tokens at random instead of searching.")
    temperature: float = Field(1.0, ge=0.01, le=100, description="Sampling: higher is more varied.")
    top_k: int = Field(0, ge=0, description="Sampling: keep the k likeliest tokens; 0 keeps all.")
    top_p: float = Field(1.0, gt=0, le=1, description="Sampling: keep this much probability.")
    repetition_penalty: float = Field(1.0, gt=0, le=100, description="Above 1 discourages repeats.")
    no_repeat_ngram_size: int = Field(0, ge=0, le=100, description="Never repeat this many tokens.")
    length_penalty: float = Field(1.0, ge=-10, le=10, description="Beams: higher favours length.")
    early_stopping: bool = Field(
        False, description="Stop once as many texts have ended as there are beams."
    )
    refuse_copy: bool = Field(False, description="Search on when an output only copies the input.")
    trim: Trim = False
    engine: Literal["auto", "transformers"] = Field(
        "auto", description="If automatic, a faster one, in float32, for common models on a CPU."
    )

    @model_validator(mode="after")
    def _has_a_beam_for_each_output(self) -> Self:
        if self.outputs > self.num_beams and (self.num_beams > 1 or not self.sample):
            raise ValueError(
                gettext(
                    "{count} outputs need {beams} of at least {count}, or {sample} with one beam",
                    count=self.outputs,
                    beams=setting("num_beams"),
                    sample=setting("sample", True),
                )
            )
        return self


class LoopOptions(Options):
    """What the training loop takes."""

    epochs: int = Field(3, ge=1, le=10_000, description="Passes over the training data.")
    max_steps: int | None = Field(None, ge=1, description="End each phase after this many steps.")
    batch_size: int = Field(32, ge=1, le=4096, description="Examples in each step.")
    learning_rate: float = Field(5e-5, gt=0, le=1, description="The peak learning rate of AdamW.")
    warmup: float = Field(0.06, ge=0, lt=1, description="Share of steps before the peak rate.")
    weight_decay: float = Field(0.01, ge=0, le=1, description="Not applied to biases and norms.")
    clip_norm: float = Field(1.0, gt=0, description="The largest gradient norm.")
    max_length: int | None = Field(
        None,
        ge=4,
        le=32_768,
        description="Tokens kept of each text. By default 2,048, or as many as the model holds.",
    )
    seed: int = Field(0, ge=0, lt=2**32, description="Seeds the weights, the order and dropout.")
    precision: Precision = Field(
        "auto", description="If automatic, bfloat16 where the device has it."
    )


class TrainOptions(LoopOptions):
    """Training that starts from a pretrained model and reads datasets."""

    model: ModelName = Field(min_length=1, description="The model or checkpoint to start from.")
    data: list[DatasetName] = Field(min_length=1, description="The datasets to train on.")


OptionsT = TypeVar("OptionsT", bound=BaseModel)


def parse_options(model: type[OptionsT], values: Mapping[str, Any]) -> OptionsT:
    try:
        return model.model_validate(values)
    except ValidationError as error:
        message = gettext("Bad options. {faults}.", faults=describe_faults(error).rstrip("."))
        if any(fault["type"] == "extra_forbidden" for fault in error.errors()):
            message += " " + gettext(
                "The options are: {known}.", known=", ".join(model.model_fields)
            )
        raise InputError(message) from error


def references(model: type[BaseModel]) -> dict[str, Reference]:
    """The options that name something, alone, in a list or as `... | None`."""
    return {
        name: kind
        for name, field in model.model_fields.items()
        if (kind := _find_reference([*field.metadata, field.annotation]))
    }


def names_by_option(options: BaseModel, *kinds: Reference) -> dict[str, list[str]]:
    """What each option of these kinds names."""
    values = {
        option: getattr(options, option)
        for option, kind in references(type(options)).items()
        if kind in kinds
    }
    return {
        option: list(filter(None, value if isinstance(value, list) else [value]))
        for option, value in values.items()
    }


def named_references(
    options: BaseModel,
    *kinds: Reference,
    where: Callable[[Mapping[str, Any]], object] = lambda marks: True,
) -> list[str]:
    """Everything of these kinds that the options name. `where` sees an option's marks.

    A dataset option may be marked, in `json_schema_extra`, with `trained_on: False`, or with
    `left_out: True` if the training data is cleared of its sentences.
    """
    fields = type(options).model_fields
    return [
        name
        for option, names in names_by_option(options, *kinds).items()
        if where(cast(dict[str, Any], fields[option].json_schema_extra or {}))
        for name in names
    ]


def takes_list(annotation: Any) -> bool:
    return list in (get_origin(annotation), *map(get_origin, get_args(annotation)))


def _find_reference(parts: list[Any]) -> Reference | None:
    for part in parts:
        if isinstance(part, Reference):
            return part
        if kind := _find_reference(list(get_args(part))):
            return kind
    return None
