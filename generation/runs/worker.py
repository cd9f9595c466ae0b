"""What every job that runs a model needs from its worker."""

import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from django.utils.translation import gettext as _

from generation.generators.base import Generator
from generation.modelling.kept_models import keeping_models, release_models
from generation.training.provenance import library_versions
from metaphorum.errors import InputError


@contextmanager
def model_work(generator: Generator | None = None, *, keep: bool = False) -> Iterator[None]:
    """Explain missing libraries and a full GPU, and hand the GPU's memory back afterwards.

    With `keep`, the models stay loaded until work that needs others.
    """
    if generator and generator.is_hosted:
        yield
        return
    if not (find_spec("torch") and find_spec("transformers")):
        raise InputError(
            _("This worker cannot run models. Install: pip install 'metaphorum[generation]'")
        )
    import torch

    if not keep:
        release_models()
    try:
        with keeping_models() if keep else nullcontext():
            yield
    except torch.OutOfMemoryError as error:
        raise InputError(_("The GPU ran out of memory. Lower batch_size.")) from error
    finally:
        if torch.cuda.is_initialized():
            gc.collect()
            torch.cuda.empty_cache()


def storable(text: str) -> str:
    """PostgreSQL cannot store NUL, so a replacement character shows where a model wrote one."""
    return text.replace("\0", "\ufffd")


def worker_facts(options: Mapping[str, Any]) -> dict[str, Any]:
    """For the provenance of outputs; call it once the model is loaded."""
    from huggingface_hub import try_to_load_from_cache

    from generation.modelling.devices import best_device, uses_bfloat16

    device, model = best_device(), options.get("model")
    half = uses_bfloat16(device, options.get("precision", "auto"))
    facts = {
        "device": device.type,
        "precision": "bfloat16" if half else "float32",
        "versions": library_versions(),
    }
    if model and ":" not in model:
        config = try_to_load_from_cache(model, "config.json")
        if isinstance(config, str):
            facts["revision"] = Path(config).parent.name
    return facts
