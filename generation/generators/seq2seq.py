"""Any encoder-decoder model, such as T5 or BART."""

from pydantic import Field

from generation.generators.base import Generator
from generation.modelling.examples import Example
from generation.modelling.options import DecodingOptions, TrainOptions
from generation.modelling.prompts import ItemTemplate, ItemTemplateOrEmpty, fill_prompt

PROMPT_HELP = "What the model reads: {text}, or any other column in braces, is filled in."


class PromptOptions(DecodingOptions):
    prompt: ItemTemplate = Field("{text}", max_length=20_000, description=PROMPT_HELP)


class PairOptions(TrainOptions):
    prompt: ItemTemplateOrEmpty = Field("{text}", max_length=20_000, description=PROMPT_HELP)
    target: ItemTemplate = Field("{reference}", description="What the model learns to write.")
    label: str | None = Field(None, description="Train only on the items with this label.")


def check_prompt(options: PromptOptions, item: Example) -> None:
    fill_prompt(options.prompt, item)


def check_pair(options: PairOptions, item: Example) -> None:
    if options.label in (None, item.label):
        fill_prompt(options.prompt, item)
        fill_prompt(options.target, item)


GENERATORS = [
    Generator(
        name="seq2seq",
        summary="Any encoder-decoder model, such as T5 or BART, with a prompt template.",
        options=PromptOptions,
        load="generation.generators._prompted:Seq2SeqWriter",
        check_item=check_prompt,
        train_options=PairOptions,
        check_training_item=check_pair,
        train="generation.generators._prompted:train_seq2seq",
    )
]
