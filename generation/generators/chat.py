"""A model behind an OpenAI-compatible endpoint, such as vLLM's or a provider's."""

from typing import Literal, Self

from pydantic import Field, model_validator

from generation.generators.base import Generator
from generation.generators.causal import TurnOptions
from generation.modelling.examples import Example
from generation.modelling.options import MaxNewTokens
from metaphorum.chat.messages import TOKEN_CAP, Request
from metaphorum.wording import gettext, setting


class HostedOptions(TurnOptions):
    model: str = Field(min_length=1, max_length=300, description="ENDPOINT/MODEL.")
    outputs: int = Field(1, ge=1, le=100, description="Outputs for each item, a call each.")
    max_new_tokens: MaxNewTokens = 2048
    sample: bool = Field(False, description="Draw tokens at random instead of searching.")
    temperature: float | None = Field(
        None, ge=0, le=2, description="By default 0, or 1 with sample."
    )
    top_p: float = Field(1.0, gt=0, le=1, description="Sampling: keep this much probability.")
    seed: int | None = Field(
        None, ge=0, lt=2**31, description="Is sent to the server. Another seed gets new replies."
    )
    reasoning_effort: Literal["", "none", "minimal", "low", "medium", "high"] = Field(
        "", description="For a reasoning model, which is then sent no temperature."
    )
    token_cap: int = Field(
        TOKEN_CAP, ge=1, lt=2**53, description="The job stops before it has used more tokens."
    )

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.prompt or self.history):
            raise ValueError(gettext("give a prompt with {text} in it, or a history"))
        if self.reasoning_effort and self.temperature is not None:
            raise ValueError(
                gettext("{effort} cannot go with a temperature", effort=setting("reasoning_effort"))
            )
        if self.outputs > 1 and not (self._temperature or self.reasoning_effort):
            raise ValueError(
                gettext(
                    "{count} outputs would all be the same. Set a temperature", count=self.outputs
                )
            )
        return self

    @property
    def _temperature(self) -> float:
        return float(self.sample) if self.temperature is None else self.temperature

    def requests(self, item: Example) -> list[Request]:
        turns, effort = self.conversation(item), self.reasoning_effort or None
        settings = (self.max_new_tokens, self._temperature, self.top_p, self.seed, effort)
        # Items with the same prompt share a reply, unless replies are drawn at random.
        draw = item.key if self._temperature or effort else ""
        return [Request(turns, *settings, sample, draw) for sample in range(self.outputs)]


GENERATORS = [
    Generator(
        name="chat",
        summary="A hosted model, at any OpenAI-compatible endpoint that the site has.",
        options=HostedOptions,
        requests=HostedOptions.requests,
        check_item=HostedOptions.conversation,
    )
]
