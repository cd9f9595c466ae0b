"""Refusing what `use_safetensors` and `trust_remote_code=False` still let a model's files ask for.

Its configuration can name a pickle as the weights, a kernel to download and import, another model
as its base, or a file elsewhere on the machine as its vocabulary.
"""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from transformers.utils import cached_file

# The loader replaces the usual `*_file` settings with the model's own files, but not these.
_TOKENIZER_PATHS = ("vocab", "merges", "fast_tokenizer_files", "init_inputs", "gguf_file")


def vet_model(name: str | Path) -> None:
    """Raises `ValueError`, as the loader does for a model that it cannot use."""
    for key, value in _entries(_read(name, "config.json")):
        if key in ("transformers_weights", "configuration_files"):
            raise ValueError(f"its config.json sets {key}")
        if "_implementation" in key and "/" in json.dumps(value):
            raise ValueError(f"its config.json asks for the code of {value}")
    shards = _read(name, "model.safetensors.index.json").get("weight_map", {})
    if not all(str(shard).endswith(".safetensors") for shard in shards.values()):
        raise ValueError("some of its weights are not in safetensors files")
    if _read(name, "adapter_config.json"):
        raise ValueError("it is an adapter, which must first be merged with its base model")
    tokenizer = _read(name, "tokenizer_config.json")
    if paths := [key for key in _TOKENIZER_PATHS if tokenizer.get(key)]:
        raise ValueError(f"its tokenizer_config.json sets {paths[0]}")


def _read(name: str | Path, filename: str) -> dict[str, Any]:
    path = cached_file(name, filename, _raise_exceptions_for_missing_entries=False)
    content = json.loads(Path(path).read_bytes()) if path else {}
    if not isinstance(content, dict):
        raise ValueError(f"its {filename} is not a JSON object")
    return content


def _entries(settings: dict[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in settings.items():
        yield key, value
        if isinstance(value, dict):
            yield from _entries(value)
