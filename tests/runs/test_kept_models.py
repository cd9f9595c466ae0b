import shutil

import pytest
from transformers import GPT2LMHeadModel

from generation.runs.systems import start_generation
from generation.runs.trials import start_trial
from tests.jobs.inline import run_job


@pytest.fixture
def loads(monkeypatch):
    """The folders of the models that are read from the disk."""
    names, load = [], GPT2LMHeadModel.from_pretrained

    def counted(name, *args, **kwargs):
        names.append(str(name).rpartition("/")[2])
        return load(name, *args, **kwargs)

    monkeypatch.setattr(GPT2LMHeadModel, "from_pretrained", counted)
    return names


def test_a_model_stays_loaded_between_tries(
    project, make_dataset, models, settings, tmp_path, loads
):
    settings.MODELS_DIR = tmp_path
    for name in "ab":
        shutil.copytree(models / "gpt2", tmp_path / name)

    def tried(model, **options):
        options |= {"model": model, "max_new_tokens": 4}
        job = start_trial(
            project=project, generator="causal", options=options, text="x", columns={}
        )
        return run_job(job).result["outputs"][0]["text"]

    first = tried("a")
    assert tried("a", sample=True) != first == tried("a")
    assert loads == ["a"]
    shutil.copy(models / "gpt2" / "config.json", tmp_path / "a")
    for model in "aba":
        tried(model)
    assert loads == ["a", "a", "b", "a"]
    options = {"model": "b", "max_new_tokens": 1}
    run_job(
        start_generation(dataset=make_dataset(1), system="s", generator="causal", options=options)
    )
    tried("a")
    assert loads[4:] == ["b", "a"]
