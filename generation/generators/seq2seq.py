"""Any encoder-decoder model, such as T5 or BART."""

from pydantic import Field

from generation.generators.base import Generator
from generation.modelling.examples import Example
from generation.modelling.options import DecodingOptions, TrainOptions
from generation.modelling.prompts import fill_prompt

_PROMPT_HELP = "What the model reads: {text}, or any other column in braces, is filled in."


class PromptOptions(DecodingOptions):
    prompt: str = Field("{text}", max_length=20_000, description=_PROMPT_HELP)


class PairOptions(TrainOptions):
    prompt: str = Field("{text}", max_length=20_000, description=_PROMPT_HELP)
    target: str = Field("{reference}", description="What the model learns to write.")
    label: str | None = Field(None, description="Train only on the items with this label.")


def check_prompt(options: PromptOptions, item: Example) -> None:
    fill_prompt(options.prompt, item)


GENERATORS = [
    Generator(
        name="seq2seq",
        summary="Any encoder-decoder model, such as T5 or BART, with a prompt template.",
        options=PromptOptions,
        load="generation.generators._prompted:Seq2SeqWriter",
        check_item=check_prompt,
        train_options=PairOptions,
        train="generation.generators._prompted:train_seq2seq",
    )
]
