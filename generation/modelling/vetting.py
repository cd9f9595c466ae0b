"""Refusing what `use_safetensors` and `trust_remote_code=False` still let a model's files ask for.

Its configuration can name a pickle as the weights, a kernel to download and import, another model
as its base, or a file elsewhere on the machine as its vocabulary.

PyTorch's own weights files are pickles. Its weights-only loader has had holes, so it reads only
files that no member chose: the defaults of the recipes, and the operator's folders.
"""

import json
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from metaphorum.wording import gettext

# The loader replaces the usual `*_file` settings with the model's own files, but not these.
_TOKENIZER_PATHS = ("vocab", "merges", "fast_tokenizer_files", "init_inputs", "gguf_file")
_MODULES = ("Transformer", "Pooling", "Normalize", "Dense")
# The defaults that are not known to be published as safetensors.
_PICKLED_DEFAULTS = (
    "uer/gpt2-chinese-cluecorpussmall",
    "hfl/chinese-roberta-wwm-ext",
    "facebook/bart-large",
    "Helsinki-NLP/opus-mt-zh-en",
    "Helsinki-NLP/opus-mt-en-zh",
)
_operators_folders: set[Path] = set()


def trust_folder(folder: Path) -> None:
    """Say that the operator put this folder on the disk."""
    _operators_folders.add(folder.resolve())


def trusted_pickle(name: str | Path) -> Path | None:
    """The folder that holds a model's PyTorch weights, if it has no others and may be trusted."""
    if Path(name).exists():
        trusted = Path(name).resolve() in _operators_folders
    else:
        trusted = name in _PICKLED_DEFAULTS
    if not trusted or _find_weights(name, "model.safetensors"):
        return None
    weights = _find_weights(name, "pytorch_model.bin")
    # Given a hub name, the loader would ask the hub to convert it. So it gets the cached folder,
    # which must then hold all that it reads.
    _find(name, "generation_config.json")
    return Path(weights).parent if weights else None


def vet_model(name: str | Path) -> None:
    """Raises `ValueError`, as the loader does for a model that it cannot use."""
    for key, value in _entries(_read(name, "config.json")):
        if key in ("transformers_weights", "configuration_files"):
            raise ValueError(gettext("its config.json sets {key}", key=key))
        if "_implementation" in key and "/" in json.dumps(value):
            raise ValueError(gettext("its config.json asks for the code of {value}", value=value))
    shards = _read(name, "model.safetensors.index.json").get("weight_map", {})
    if not all(str(shard).endswith(".safetensors") for shard in shards.values()):
        raise ValueError(gettext("some of its weights are not in safetensors files"))
    if _read(name, "adapter_config.json"):
        raise ValueError(
            gettext("it is an adapter, which must first be merged with its base model")
        )
    tokenizer = _read(name, "tokenizer_config.json")
    if paths := [key for key in _TOKENIZER_PATHS if tokenizer.get(key)]:
        raise ValueError(gettext("its tokenizer_config.json sets {key}", key=paths[0]))


def vet_sentence_encoder(name: str | Path) -> None:
    """Sentence-Transformers imports the classes, and opens the folders, that modules.json names."""
    for module in _read(name, "modules.json", list):
        package, _, kind = str(module.get("type")).rpartition(".")
        folder = str(module.get("path", ""))
        inside = re.fullmatch(r"\w*", folder) and not (kind == "Transformer" and folder)
        if package.split(".")[0] != "sentence_transformers" or kind not in _MODULES or not inside:
            raise ValueError(
                gettext(
                    "its modules.json asks for {kind} in {folder}",
                    kind=module.get("type"),
                    folder=repr(folder),
                )
            )
        if kind == "Dense":
            activation = _read(name, f"{folder}/config.json").get("activation_function", "")
            weights = _find(name, f"{folder}/model.safetensors")
            if not weights or not str(activation).startswith("torch.nn.modules."):
                raise ValueError(
                    gettext("its layer {folder} is not a plain one in safetensors", folder=folder)
                )
    for key, value in _read(name, "sentence_bert_config.json").items():
        if value and key.endswith(("_args", "_kwargs", "_path")):
            raise ValueError(gettext("its sentence_bert_config.json sets {key}", key=key))


def _find(name: str | Path, filename: str) -> str | None:
    from transformers.utils import cached_file  # The web process imports this module.

    path: str | None = cached_file(name, filename, _raise_exceptions_for_missing_entries=False)
    return path


def _find_weights(name: str | Path, filename: str) -> str | None:
    return _find(name, filename) or _find(name, f"{filename}.index.json")


def _read(name: str | Path, filename: str, shape: type = dict) -> Any:
    path = _find(name, filename)
    content = json.loads(Path(path).read_bytes()) if path else shape()
    if not isinstance(content, shape):
        raise ValueError(gettext("its {filename} has the wrong form", filename=filename))
    return content


def _entries(settings: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        yield key, value
        if isinstance(value, dict):
            yield from _entries(value)
