"""A model on this machine, asked as a hosted one is."""

from collections.abc import Mapping

from jinja2 import TemplateError
from transformers import AutoModelForSeq2SeqLM

from generation.modelling.decoding import decode, encode_conversation, encode_prompt, longest_prompt
from generation.modelling.examples import CutText, Example
from generation.modelling.loading import load_causal_model, load_config, load_model, load_tokenizer
from generation.modelling.options import DecodingOptions
from metaphorum.chat.messages import Ending, Reply, Request
from metaphorum.errors import InputError
from metaphorum.wording import gettext


class ChatModel:
    def __init__(self, name: str) -> None:
        self._name, self._tokenizer = name, load_tokenizer(name)
        if load_config(name).is_encoder_decoder:
            self._model = load_model(AutoModelForSeq2SeqLM, name)
        else:
            self._model = load_causal_model(name)

    def reply(self, requests: Mapping[str, Request]) -> dict[str, Reply]:
        """One batch, which has the decoding settings of its first request. The keys seed it."""
        prompts = {key: self._encoded(request) for key, request in requests.items()}
        most = longest_prompt(self._model)
        replies = {
            key: Reply(
                f"The prompt has {len(tokens)} tokens, but the model holds {most}.", Ending.REJECTED
            )
            for key, tokens in prompts.items()
            if len(tokens) > most
        }
        fitting = {key: tokens for key, tokens in prompts.items() if key not in replies}
        items = [Example("", key) for key in fitting]
        options = self._options(next(iter(requests.values())))
        written = decode(self._model, self._tokenizer, items, list(fitting.values()), options)
        for (key, tokens), (text,) in zip(fitting.items(), written, strict=True):
            ending = Ending.CUT if isinstance(text, CutText) else Ending.WHOLE
            length = len(self._tokenizer.encode(text, add_special_tokens=False))
            replies[key] = Reply(text.replace("\0", "\ufffd"), ending, len(tokens), length)
        return replies

    def _options(self, request: Request) -> DecodingOptions:
        return DecodingOptions(
            model=self._name,
            max_new_tokens=request.max_new_tokens,
            sample=request.temperature > 0,
            temperature=max(request.temperature, 0.01),
            top_p=request.top_p,
            seed=request.seed or 0,
            # In bfloat16 a reply would depend on which others share its batch.
            precision="float32",
        )

    def _encoded(self, request: Request) -> list[int]:
        if not self._tokenizer.chat_template:
            text = "".join(f"{turn['content']}\n\n" for turn in request.turns)
            return encode_prompt(self._model, self._tokenizer, text)
        try:
            return encode_conversation(self._tokenizer, request.turns)
        except TemplateError as error:
            raise InputError(
                gettext("The model's chat template refuses the prompt: {error}", error=error)
            ) from error
