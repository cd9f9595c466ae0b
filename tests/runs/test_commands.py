import json

import pytest
from typer.testing import CliRunner

from generation.runs.models import Checkpoint
from metaphorum.cli.main import app
from metaphorum.corpora.models import System
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.projects.models import Project


def command(line, *more):
    """In this process, which has already paid for importing torch."""
    arguments = [*line.split(), *map(str, more)]
    return CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


def test_generators_lists_names_and_options():
    assert "causal: A chat model" in command("generators")
    assert "Beam width; 1 is greedy decoding. (default 1)" in command("generators seq2seq")
    (described,) = json.loads(command("generators causal --format json"))
    assert described["options"]["required"] == ["model"]


def test_training_exporting_and_generating_from_any_folder(pairs, models, settings, tmp_path):
    settings.MODELS_DIR = None
    train = "train causal --data study/pairs --max-steps 1 --set prompt={text}= --model"
    assert command(train, models / "gpt2") == "causal-1\n"
    command("export checkpoint study/causal-1 --output", tmp_path / "copy")
    generate = "generate study/pairs --system s --num-beams 2 --set max-new-tokens=2 --model"
    assert "has 12 outputs" in command(generate, tmp_path / "copy")
    provenance = System.objects.get().provenance
    assert provenance["training_data_hash"] == Checkpoint.objects.get().manifest["data_hash"]
    options = provenance["options"]
    assert (options["prompt"], options["num_beams"], options["max_new_tokens"]) == ("{text}=", 2, 2)


def test_detach_prints_the_job(pairs):
    printed = command("generate study/pairs --system s --generator seq2seq --model t5 --detach")
    assert Job.objects.get(pk=int(printed)).status == Job.Status.QUEUED


def test_an_imported_file_can_be_trained_on(db, tmp_path):
    (tmp_path / "corpus.txt").write_text("One sentence.\nAnother.\n")
    assert command("import file new", tmp_path / "corpus.txt") == "file:corpus.txt\n"
    command(
        "train causal --project new --data corpus.txt --model gpt2 --set target={text} --prompt="
    )
    assert Checkpoint.objects.get().manifest["results"] == {"examples": 2}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train seq2seq --model t5", "Name the project"),
        ("train seq2seq --project new --model t5 --data none", "not a dataset"),
        ("train seq2seq --model t5 --data study/pears", "The project has: pairs"),
        ("train t5 --data study/pairs", "Choose from: causal"),
        ("generate study/pairs --system s --model t5", "Name a generator"),
        ("generate study/pairs --system s --set seed", "NAME=VALUE"),
    ],
)
def test_a_bad_command_changes_nothing(pairs, line, message):
    with pytest.raises(InputError, match=message):
        command(line)
    assert (Job.objects.count(), Project.objects.count()) == (0, 1)
