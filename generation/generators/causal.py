"""Any left-to-right language model, such as GPT-2 or a chat model."""

from typing import Self

from pydantic import Field, model_validator

from generation.generators.base import Generator
from generation.generators.seq2seq import PROMPT_HELP, PairOptions, PromptOptions, check_pair
from generation.modelling.examples import Example
from generation.modelling.options import KeptLayers, Options, Precision
from generation.modelling.prompts import ItemTemplateOrEmpty, Template, conversation
from generation.training.provenance import Manifest
from metaphorum.wording import gettext, setting


class TurnOptions(Options):
    prompt: ItemTemplateOrEmpty = Field("{text}", max_length=20_000, description=PROMPT_HELP)
    system_prompt: Template = Field(
        "", max_length=20_000, description="Chat: instructions that come before the first turn."
    )
    history: str | None = Field(
        None,
        min_length=1,
        description="Chat: the column that holds earlier turns, as JSON with role and content.",
    )

    def conversation(self, item: Example) -> list[dict[str, str]]:
        return conversation(
            item, prompt=self.prompt, system_prompt=self.system_prompt, history=self.history
        )


class ChatOptions(TurnOptions):
    chat: bool | None = Field(
        None, description="Use the model's chat template. By default it is used if there is one."
    )

    @model_validator(mode="after")
    def _turns_need_a_chat(self) -> Self:
        if self.chat is False and self.has_turns:
            raise ValueError(
                gettext(
                    "{system_prompt} and {history} need a chat. Leave them out, or set {chat}",
                    system_prompt=setting("system_prompt"),
                    history=setting("history"),
                    chat=setting("chat"),
                )
            )
        return self

    @property
    def has_turns(self) -> bool:
        return bool(self.system_prompt or self.history)

    def uses_chat(self, has_template: bool, trained: Manifest | None) -> bool:
        """A checkpoint that learned from plain prompts still has its base model's template."""
        if self.chat is not None:
            return self.chat
        learned_plain = trained is not None and not trained.defaults.get("chat")
        return self.has_turns or (has_template and bool(self.prompt) and not learned_plain)


class CausalOptions(ChatOptions, PromptOptions):
    keep_prompt: bool = Field(False, description="Start each output with its prompt, unless chat.")
    first_line: bool = Field(False, description="Keep only the first line that the model writes.")
    # In bfloat16 a long answer would depend on which other items share its batch.
    precision: Precision = Field(
        "float32", description="If automatic, bfloat16 where the device has it."
    )

    @model_validator(mode="after")
    def _items_can_differ(self) -> Self:
        if not (self.prompt or self.history or self.sample):
            raise ValueError(
                gettext(
                    "an empty prompt gives every item the same output. Put {text} in it, "
                    "or set sample to draw free text"
                )
            )
        return self


class CausalTraining(ChatOptions, PairOptions):
    kept_layers: KeptLayers = None


def _check_training_item(options: CausalTraining, item: Example) -> None:
    check_pair(options, item)
    if options.label in (None, item.label):
        options.conversation(item)


GENERATORS = [
    Generator(
        name="causal",
        summary="A chat model, or any left-to-right language model such as GPT-2.",
        options=CausalOptions,
        load="generation.generators._prompted:CausalWriter",
        check_item=CausalOptions.conversation,
        train_options=CausalTraining,
        check_training_item=_check_training_item,
        train="generation.generators._prompted:train_causal",
    )
]
