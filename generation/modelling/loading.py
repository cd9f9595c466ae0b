"""Loading models and tokenizers without running their code, or opening a member's pickle."""

from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from pickle import UnpicklingError
from threading import Lock
from typing import Any, NoReturn
from unittest.mock import patch

import torch
import transformers
from huggingface_hub.errors import GatedRepoError
from safetensors import SafetensorError

from generation.modelling.devices import best_device
from generation.modelling.kept_models import load_or_reuse
from generation.modelling.vetting import trusted_pickle, vet_model, vet_sentence_encoder
from metaphorum.errors import InputError
from metaphorum.wording import gettext

_loading = Lock()


def load_config(name: str | Path, **overrides: Any) -> Any:
    with _explained(name):
        return transformers.AutoConfig.from_pretrained(name, trust_remote_code=False, **overrides)


def load_tokenizer(name: str | Path, **overrides: Any) -> Any:
    """A tokenizer that can pad and can end a text, whichever family it is from."""
    return load_or_reuse(name, overrides, partial(_load_tokenizer, name, overrides))


def _load_tokenizer(name: str | Path, overrides: dict[str, Any]) -> Any:
    with _explained(name):
        tokenizer = transformers.AutoTokenizer.from_pretrained(
            name, trust_remote_code=False, **overrides
        )
    # A folder with no vocabulary loads as a tokenizer that knows only its special tokens.
    if len(tokenizer) <= len(tokenizer.all_special_ids) + 1:
        raise InputError(
            gettext(
                "The model {name} has no tokenizer files. Save its tokenizer beside it.", name=name
            )
        )
    if tokenizer.pad_token is None:
        tokenizer.pad_token = tokenizer.eos_token
    return tokenizer


def load_model(auto_class: Any, name: str | Path, **overrides: Any) -> Any:
    """A float32 model on the best device, in evaluation mode.

    `auto_class` is, for example, `transformers.AutoModelForMaskedLM`; `overrides` change its
    configuration, as `num_labels=2` does.
    """
    load = partial(_load_model, auto_class, name, overrides)
    return load_or_reuse(name, (auto_class, overrides), load)


def _load_model(auto_class: Any, name: str | Path, overrides: dict[str, Any]) -> Any:
    with _explained(name), _weights(name) as (source, settings):
        model = auto_class.from_pretrained(source, trust_remote_code=False, **settings, **overrides)
    return model.to(best_device()).eval()


def load_causal_model(name: str | Path, **overrides: Any) -> Any:
    """A left-to-right language model. An encoder such as BERT is given a causal mask."""
    config = load_config(name)
    if type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING:
        overrides |= {"is_decoder": True, "use_cache": True}
    return load_model(transformers.AutoModelForCausalLM, name, **overrides)


def lowest_layers(name: str | Path, count: int | None) -> dict[str, int]:
    """The overrides that load only a model's lowest `count` layers; with None, all of them."""
    if count is None:
        return {}
    if count > (depth := load_config(name).num_hidden_layers):
        raise InputError(
            gettext(
                "kept_layers is {count}, but the model has only {depth} layers.",
                count=count,
                depth=depth,
            )
        )
    return {"num_hidden_layers": count}


def positions_of(model: Any) -> int | None:
    """How many tokens the model holds; None for one such as T5, which has no fixed number."""
    config = model.config
    text_config = getattr(config, "decoder", None) or getattr(config, "text_config", config)
    count: int | None = getattr(text_config, "max_position_embeddings", None)
    # RoBERTa numbers its positions from the one after the padding's.
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding: int | None = getattr(table, "padding_idx", None)
    return count if count is None or padding is None else count - padding - 1


def refuse_overlong(model: Any, tokens: int) -> None:
    """Past its last position, a model fails with an error that names no cause."""
    limit = positions_of(model)
    if limit and tokens > limit:
        raise InputError(
            gettext(
                "A text has {tokens} tokens, with its prompt, but the model holds {limit}. Lower "
                "max_length.",
                tokens=tokens,
                limit=limit,
            )
        )


def load_sentence_encoder(name: str | Path) -> Any:
    from sentence_transformers import SentenceTransformer

    with _explained(name), _weights(name) as (source, settings):
        vet_sentence_encoder(name)
        return SentenceTransformer(
            str(source),
            device=str(best_device()),
            trust_remote_code=False,
            model_kwargs=settings,
        )


def start_token_id(tokenizer: Any) -> int | None:
    """What opens a text: [CLS] for a BERT tokenizer, which Chinese GPT-2 uses."""
    return _first_known(tokenizer.bos_token_id, tokenizer.cls_token_id)


def end_token_id(tokenizer: Any) -> int | None:
    """What ends a text: [SEP] for a BERT tokenizer."""
    return _first_known(tokenizer.eos_token_id, tokenizer.sep_token_id)


def _first_known(*ids: int | None) -> int | None:
    return next((token for token in ids if token is not None), None)


@contextmanager
def _weights(name: str | Path) -> Iterator[tuple[str | Path, dict[str, Any]]]:
    """Where to load the weights from, and with which settings."""
    pickled = trusted_pickle(name)
    settings = {"use_safetensors": not pickled, "weights_only": True, "dtype": torch.float32}
    # Vetting cannot see all that the loader will. A hub model may change meanwhile, and its
    # "conversion" is a pull request that anybody can open, whose index may name a pickle.
    guard = nullcontext() if pickled else patch.object(torch, "load", _refuse_pickle)
    try:
        with _loading, guard:
            yield pickled or name, settings
    except (UnpicklingError, EOFError, RuntimeError) as error:
        if not pickled:
            raise
        # Torch's own message advises turning the protection off.
        raise ValueError(
            gettext("its PyTorch file is damaged, or holds more than its weights")
        ) from error


def _refuse_pickle(*_: Any, **__: Any) -> NoReturn:
    raise ValueError(gettext("some of its weights are not in safetensors files"))


@contextmanager
def _explained(name: str | Path) -> Iterator[None]:
    transformers.logging.disable_progress_bar()
    transformers.logging.set_verbosity_error()
    try:
        vet_model(name)
        yield
    except (OSError, ValueError, SafetensorError) as error:
        raise InputError(_explanation(name, error)) from error


def _explanation(name: str | Path, error: Exception) -> str:
    if isinstance(error.__cause__, GatedRepoError):
        return gettext(
            "The model {name} is gated. Accept its terms on its Hugging Face page, then start "
            "the worker with HF_TOKEN set to a token of that account.",
            name=name,
        )
    cause = str(error).strip().partition("\n")[0]
    message = gettext(
        "Could not load the model {name}: {cause}. Give a Hugging Face name or a folder "
        "of the right kind of model, with safetensors weights and no code of its own.",
        name=name,
        cause=cause.rstrip("."),
    )
    if "model.safetensors" in cause or "pytorch_model.bin" in cause:
        message += " " + gettext(
            "A model that has only pytorch_model.bin loads once the site's operator has put it "
            "under METAPHORUM_MODELS_DIR."
        )
    return message
