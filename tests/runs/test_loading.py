import json
import shutil
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

from generation.modelling import loading
from generation.modelling.loading import load_causal_model, load_tokenizer
from generation.modelling.vetting import vet_sentence_encoder
from metaphorum.errors import InputError


@pytest.fixture
def folder(models, tmp_path):
    return shutil.copytree(models / "gpt2", tmp_path / "model")


@pytest.fixture
def pickled(folder, monkeypatch):
    """A model whose only weights are a pickle; opening that fails the test."""
    weights = load_file(folder / "model.safetensors")
    for name in ("pytorch_model.bin", "adapter_model.bin"):
        torch.save(weights, folder / name)
    (folder / "model.safetensors").unlink()
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("A pickle was opened."))
    return folder


def change(file, **settings):
    file.write_text(json.dumps(json.loads(file.read_text()) | settings))


def test_pickled_weights_are_refused(pickled):
    with pytest.raises(InputError, match="with safetensors weights"):
        load_causal_model(pickled)


def test_a_configuration_cannot_name_a_pickle(pickled):
    change(pickled / "config.json", transformers_weights="adapter_model.bin")
    with pytest.raises(InputError, match="sets transformers_weights"):
        load_causal_model(pickled)


@pytest.mark.parametrize("seen_by_vetting", [True, False])
def test_a_safetensors_index_cannot_name_a_pickle(pickled, monkeypatch, seen_by_vetting):
    if not seen_by_vetting:  # As when the loader takes the index from a pull request on the hub.
        monkeypatch.setattr(loading, "vet_model", lambda name: None)
    index = {"metadata": {}, "weight_map": {"transformer.wte.weight": "pytorch_model.bin"}}
    (pickled / "model.safetensors.index.json").write_text(json.dumps(index))
    with pytest.raises(InputError, match="not in safetensors files"):
        load_causal_model(pickled)


def test_a_models_own_code_is_never_run(folder, tmp_path):
    (folder / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    classes = {"AutoConfig": "own.Config", "AutoModelForCausalLM": "own.Model"}
    change(folder / "config.json", model_type="own", auto_map=classes)
    with pytest.raises(InputError, match="no code of its own"):
        load_causal_model(folder)
    assert not (tmp_path / "ran").exists()


def test_a_configuration_cannot_ask_for_a_kernel(folder):
    change(folder / "config.json", attn_implementation=f"{folder}/kernel")
    with pytest.raises(InputError, match="asks for the code"):
        load_causal_model(folder)


def test_a_tokenizer_cannot_name_a_file_elsewhere(folder, tmp_path):
    change(folder / "tokenizer_config.json", vocab=str(tmp_path / "private.txt"))
    with pytest.raises(InputError, match="sets vocab"):
        load_tokenizer(folder)


@pytest.mark.parametrize(
    ("kind", "path"),
    [
        ("own.Pooling", "1_Pooling"),
        ("sentence_transformers.models.Pooling", "../other"),
        ("sentence_transformers.models.Dense", "2_Dense"),
    ],
)
def test_a_sentence_encoder_has_only_plain_modules(folder, kind, path):
    (folder / "modules.json").write_text(json.dumps([{"type": kind, "path": path}]))
    with pytest.raises(ValueError, match=r"modules\.json asks|not a plain one"):
        vet_sentence_encoder(folder)


def test_damaged_weights_get_a_clear_error(folder):
    (folder / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="Could not load the model"):
        load_causal_model(folder)


def test_a_folder_without_a_tokenizer_gets_a_clear_error(folder):
    for file in folder.glob("tokenizer*"):
        file.unlink()
    with pytest.raises(InputError, match="tokenizer"):
        load_tokenizer(folder)


def test_the_pages_and_the_list_of_generators_need_no_torch():
    code = (
        "import sys, django; django.setup(); import generation.runs.urls, generation.runs.api;"
        "from generation.generators import all_generators;"
        "[each.describe() for each in all_generators().values()];"
        "assert not {'torch', 'transformers'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
