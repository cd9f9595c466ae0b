"""Any left-to-right language model, such as GPT-2 or a chat model."""

from pydantic import Field

from generation.generators.base import Generator
from generation.generators.seq2seq import PairOptions, PromptOptions, check_prompt
from generation.modelling.options import KeptLayers


class CausalOptions(PromptOptions):
    chat: bool = Field(False, description="Send the prompt through the model's chat template.")
    keep_prompt: bool = Field(False, description="Start each output with its prompt, unless chat.")
    first_line: bool = Field(True, description="Keep only the first line that the model writes.")


class CausalTraining(PairOptions):
    kept_layers: KeptLayers = None


GENERATORS = [
    Generator(
        name="causal",
        summary="Any left-to-right language model, such as GPT-2, continuing a prompt template.",
        options=CausalOptions,
        load="generation.generators._prompted:CausalWriter",
        check_item=check_prompt,
        train_options=CausalTraining,
        train="generation.generators._prompted:train_causal",
    )
]
