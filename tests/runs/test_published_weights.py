"""Models as their authors published them: only PyTorch weights, or behind a gate."""

import io
import json
import os
import re
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import torch
import transformers as tf
from django.core.files.uploadedfile import SimpleUploadedFile
from huggingface_hub import constants

from generation.metrics.identity import model_identity
from generation.modelling.loading import load_causal_model, load_tokenizer
from generation.modelling.options import Reference
from generation.runs.references import check_reference
from generation.runs.resolving import resolve_reference
from generation.runs.resources import add_resource
from metaphorum.corpora.models import Output, System
from metaphorum.errors import InputError
from metaphorum.studies.files import recipes
from metaphorum.studies.starting import start_study
from tests.jobs.inline import run_job
from tests.nominal import toy
from tests.tiny_models import ENGLISH

GPT2 = "uer/gpt2-chinese-cluecorpussmall"
VOCABULARY = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
VOCABULARY += sorted(set(toy.CHARACTERS + ENGLISH) - set(" \n"))
SIZES = {
    tf.GPT2LMHeadModel: {"n_embd": 16, "n_layer": 1, "n_head": 2},
    tf.BertForMaskedLM: {"hidden_size": 12, "num_hidden_layers": 1, "intermediate_size": 16},
    tf.BartForConditionalGeneration: {"d_model": 16, "encoder_layers": 1, "decoder_layers": 1}
    | {"encoder_ffn_dim": 16, "decoder_ffn_dim": 16, "pad_token_id": 0, "eos_token_id": 3},
}


def publish(folder, kind=tf.GPT2LMHeadModel):
    """The three files of a Chinese model of 2021, whose decoding settings are in config.json."""
    model = kind(kind.config_class(vocab_size=len(VOCABULARY), **SIZES[kind]))
    config = model.config.to_diff_dict() | {"tokenizer_class": "BertTokenizer"}
    if model.config.is_encoder_decoder:
        config |= {"num_beams": 4, "early_stopping": True, "forced_eos_token_id": 3}
    folder.mkdir(parents=True)
    (folder / "config.json").write_text(json.dumps(config))
    (folder / "vocab.txt").write_text("\n".join(VOCABULARY), encoding="utf-8")
    torch.save(
        model.state_dict(), folder / "pytorch_model.bin", _use_new_zipfile_serialization=False
    )
    return folder


@pytest.fixture(autouse=True)
def offline(settings, tmp_path, monkeypatch):
    settings.MODELS_DIR = tmp_path
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))


def load(name, project, **who):
    checked = check_reference(name, Reference.MODEL, project=project, **who)
    return load_causal_model(resolve_reference(checked, Reference.MODEL, project=project))


def test_the_nominal_recipe_runs_offline_from_folders_of_pytorch_weights(project, tmp_path):
    publish(tmp_path / GPT2)
    publish(tmp_path / "hfl/chinese-roberta-wwm-ext", tf.BertForMaskedLM)
    for name in (
        "OpenMOSS-Team/bart-base-chinese",
        "facebook/bart-large",
        "Helsinki-NLP/opus-mt-zh-en",
        "Helsinki-NLP/opus-mt-en-zh",
        "google/flan-t5-base",
    ):
        publish(tmp_path / name, tf.BartForConditionalGeneration)
    labelled = "".join(f"{each.label}\t{each.text}\n" for each in toy.LABELLED)
    targets = [{"sent": text, "tenor": text.partition("像")[0]} for text in toy.METAPHORS]
    similes = [{"premise": each.text, "hypothesis": each.reference} for each in toy.SIMILES]
    for name, text in {
        "cmc/zh_train.tsv": labelled,
        "cmc/zh_dev.tsv": "1\t雪花像羽毛。\n0\t他走了。\n",
        "cmc/zh_CMC2.txt": "\n".join(map(json.dumps, targets)),
        "pairs_flute/simile_train.jsonl": "\n".join(map(json.dumps, similes)),
        "chinese_literature/book.txt": "".join(
            a[:-1] + b for a in toy.LITERAL for b in toy.UNLABELLED
        ),
    }.items():
        (tmp_path / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "data" / name).write_text(text, encoding="utf-8")
    recipe = recipes()["nominal-paper"]
    for usual, small in {
        r"max_length = \d+": "max_length = 16\nmax_steps = 1\nbatch_size = 2",
        r"max_new_tokens = \d+": "max_new_tokens = 6\noutputs = 1\nnum_beams = 2",
        r"(count|sample_items) = \d+": r"\1 = 2",
        r'(generator = "nominal-(lstm|seqgan)")': r"\1\nhidden_size = 8",
        r"(meta\.model = )": rf'perplexity.model = "{GPT2}"\n\1',
    }.items():
        recipe = re.sub(usual, small, recipe)
    job = run_job(start_study(project=project, text=recipe, data="data").job)
    assert job.status == "succeeded"
    systems = System.objects.filter(dataset__name="test")
    assert [Output.objects.filter(system=system).count() for system in systems] == [2] * 8
    assert systems.get(name="method").provenance["base_model"] == f"folder:{GPT2}"


def test_of_the_hubs_models_only_a_default_may_be_a_pickle(project, tmp_path):
    for name in (GPT2, "someone/gpt2"):
        cached = tmp_path / "hub" / f"models--{name.replace('/', '--')}"
        publish(cached / "snapshots" / ("a" * 40))
        (cached / "refs").mkdir()
        (cached / "refs" / "main").write_text("a" * 40)
    assert load(GPT2, project).config.n_embd == 16
    with pytest.raises(InputError, match="put it under METAPHORUM_MODELS_DIR"):
        load("someone/gpt2", project)


def test_an_upload_is_never_unpickled_by_any_name(project, tmp_path, settings, monkeypatch):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for file in publish(tmp_path / "made").iterdir():
            archive.write(file, file.name)
    add_resource(project=project, file=SimpleUploadedFile("own.zip", content.getvalue()))
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("A pickle was opened."))
    unpacked = resolve_reference("file:own.zip", Reference.MODEL, project=project)
    for name in ("own.zip", os.path.relpath(unpacked, settings.MODELS_DIR), unpacked):
        with pytest.raises(InputError, match="with safetensors weights"):
            load(name, project, operator=True)


def test_the_operators_file_is_read_for_its_weights_only(project, tmp_path):
    class Command:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    weights = publish(tmp_path / "model") / "pytorch_model.bin"
    whole, identity = weights.read_bytes(), model_identity(str(weights.parent))
    torch.save({"lm_head.weight": Command()}, weights)
    assert model_identity(str(weights.parent)) != identity
    for content in (weights.read_bytes(), whole[:2000], b""):
        weights.write_bytes(content)
        with pytest.raises(InputError, match="damaged, or holds more than its weights"):
            load("model", project)
    assert not (tmp_path / "ran").exists()


def test_safetensors_are_preferred_to_a_pickle_beside_them(project, tmp_path, models):
    (shutil.copytree(models / "gpt2", tmp_path / "both") / "pytorch_model.bin").write_bytes(b"")
    assert load("both", project).config.n_embd == 32


def test_a_gated_model_is_called_so(monkeypatch):
    class Gate(BaseHTTPRequestHandler):
        def do_HEAD(self):
            self.send_response(401)
            self.send_header("X-Error-Code", "GatedRepo")
            self.end_headers()

        do_GET = do_HEAD

    with HTTPServer(("127.0.0.1", 0), Gate) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{hub.server_port}"
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr("transformers.utils.hub._hf_api", None)  # It keeps its address.
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        try:
            with pytest.raises(InputError, match=r"someone/gated is gated\. .* HF_TOKEN"):
                load_tokenizer("someone/gated")
        finally:
            hub.shutdown()
