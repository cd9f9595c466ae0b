from pathlib import Path

import pytest
from django.core.files.storage import default_storage
from pydantic import Field

from generation.generators.nominal.options import ClassifierTraining, Gpt2Training
from generation.modelling.examples import Example, write_examples
from generation.modelling.options import DatasetName, Options
from generation.runs.checkpoints import delete_checkpoint
from generation.runs.loss_recording import LossRecorder
from generation.runs.models import Checkpoint
from generation.runs.overlap import publish_training_texts
from generation.training import finetuning
from generation.training.provenance import data_hash
from generation.training.run import Progress
from metaphorum.corpora.models import TrainingText
from metaphorum.corpora.writing import writing_to
from metaphorum.errors import InputError
from metaphorum.jobs.attempt import RunningJob
from metaphorum.jobs.execution import run_attempt
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import cancel_job, retry_job
from metaphorum.tables.records import ItemRecord
from metaphorum.text import fingerprint
from tests.jobs.inline import run_job


def weights_of(checkpoint):
    checkpoint.refresh_from_db()
    with default_storage.open(f"{checkpoint.folder}/model.safetensors") as file:
        return file.read()


def losses_of(checkpoint):
    return list(checkpoint.loss_points.values_list("step", "losses"))


def stored_files(settings):
    return [file for file in Path(settings.MEDIA_ROOT).rglob("*") if file.is_file()]


def test_a_checkpoint_records_how_it_was_made(checkpoint):
    manifest = checkpoint.manifest
    assert (manifest["base_model"], manifest["seed"]) == ("folder:t5", 0)
    assert manifest["options"]["data"] == ["dataset:pairs"]
    assert len(manifest["data_hash"]) == 64
    assert {"model.safetensors", "metaphorum.json"} <= set(checkpoint.files)
    losses = losses_of(checkpoint)
    assert [step for step, _ in losses] == [1, 2, 3, 4, 5, 6]
    assert losses[-1][1]["loss"] < losses[0][1]["loss"]


def test_crashed_training_resumes_to_the_same_weights(
    project, checkpoint, begin_training, settings, monkeypatch
):
    settings.TRAINING_SAVE_SECONDS = 0
    pair_loss, calls = finetuning.pair_loss, []

    def failing_once(*arguments):
        calls.append(1)
        if len(calls) == 4:
            raise RuntimeError("power cut")
        return pair_loss(*arguments)

    monkeypatch.setattr(finetuning, "pair_loss", failing_once)
    broken = begin_training("broken")
    with pytest.raises(RuntimeError):
        run_job(broken.job)
    with writing_to(project, "pairs") as writer:
        writer.add_items([ItemRecord("late", "imported meanwhile", "and not trained on")])
    retry_job(job=broken.job)
    run_job(broken.job)
    assert len(calls) == 7
    assert weights_of(broken) == weights_of(checkpoint)
    assert losses_of(broken) == losses_of(checkpoint)
    assert not [file for file in stored_files(settings) if "states" in file.parts]
    assert not list((settings.HOME / "scratch").iterdir())


def test_cancelled_training_stops_at_once_and_resumes(
    checkpoint, begin_training, settings, monkeypatch
):
    settings.TRAINING_SAVE_SECONDS = 0
    stopped, pair_loss, calls = begin_training("stopped"), finetuning.pair_loss, []

    def cancelling_once(*arguments):
        calls.append(1)
        if len(calls) == 3:
            cancel_job(job=stopped.job)
        return pair_loss(*arguments)

    monkeypatch.setattr(finetuning, "pair_loss", cancelling_once)
    run_attempt(stopped.job.pk)
    stopped.refresh_from_db()
    assert (len(calls), len(losses_of(stopped)), stopped.is_ready) == (3, 2, False)
    retry_job(job=stopped.job)
    run_job(stopped.job)
    assert len(calls) == 7
    assert weights_of(stopped) == weights_of(checkpoint)


def test_a_retry_reads_the_items_that_were_imported_to_mend_the_data(project, begin_training):
    checkpoint = begin_training(label="good", max_steps=1)
    with pytest.raises(InputError, match="No training item has the label"):
        run_job(checkpoint.job)
    with writing_to(project, "pairs") as writer:
        writer.add_items([ItemRecord("late", "cat", "dog", "good")])
    retry_job(job=checkpoint.job)
    assert run_job(checkpoint.job).result["results"] == {"examples": 1}


def test_a_short_phase_beside_a_long_one_keeps_its_loss_curve(begin_training):
    checkpoint = begin_training()
    Job.objects.update(status=Job.Status.RUNNING)
    record = LossRecorder(RunningJob(Job.objects.get()), checkpoint)
    for step in range(1, 11):
        record(Progress("identification", step, 600_000, {"loss": 1 / step}, phase_length=10))
    assert losses_of(checkpoint) == [(step, {"loss": 1 / step}) for step in range(1, 11)]


def test_a_checkpoint_inherits_the_mark_of_simulated_labels(checkpoint, begin_training):
    assert not checkpoint.simulated
    Checkpoint.objects.update(simulated=True)
    run_job(begin_training("later", model="tuned", max_steps=1).job)
    assert Checkpoint.objects.get(name="later").simulated


def test_the_data_hash_tells_training_data_from_test_data(tmp_path):
    first, second = (str(tmp_path / name) for name in ("a.jsonl", "b.jsonl"))
    for name in (first, second):
        write_examples(Path(name), [Example(name)])
    both = ClassifierTraining(data=[first, second])
    assert data_hash(both) != data_hash(ClassifierTraining(data=[first], test=[second]))
    assert data_hash(both) == data_hash(Gpt2Training(data=[first, second], seed=1))


def test_test_data_among_the_training_texts_is_reported(make_dataset, begin_training):
    make_dataset(["CAT  3!", "dog 1", "a bird"])
    make_dataset(["a fish"], name="clean")
    checkpoint = begin_training(max_steps=1)
    job = run_job(checkpoint.job)
    checkpoint.refresh_from_db()
    assert checkpoint.overlaps == [{"dataset": "test", "shared": 2, "size": 3}]
    assert job.log_lines.filter(text__contains="2 of the 3 items of test").exists()
    published = TrainingText.objects.filter(data_hash=checkpoint.manifest["data_hash"])
    assert published.count() == 12 + 3


def test_held_out_and_excluded_texts_do_not_count_as_trained_on(project, tmp_path):
    class Sources(Options):
        data: DatasetName
        test: DatasetName = Field(json_schema_extra={"trained_on": False})
        exclude: DatasetName = Field(json_schema_extra={"left_out": True})

    texts = {"data": ["kept", "dropped"], "test": ["held out"], "exclude": ["Dropped."]}
    for name, own in texts.items():
        write_examples(tmp_path / f"{name}.jsonl", map(Example, own))
    options = Sources(**{name: str(tmp_path / f"{name}.jsonl") for name in texts})
    job = RunningJob(Job.objects.create(project=project, status=Job.Status.RUNNING))
    publish_training_texts(job, "hash", options)
    assert [row.fingerprint for row in TrainingText.objects.all()] == [fingerprint("kept")]


def test_a_name_is_kept_by_a_live_checkpoint_and_freed_by_a_cancelled_one(begin_training):
    first = begin_training()
    assert begin_training() == first
    with pytest.raises(InputError, match="Use another name"):
        begin_training(seed=1)
    with pytest.raises(InputError, match="Cancel its job first"):
        delete_checkpoint(checkpoint=first)
    cancel_job(job=first.job)
    assert begin_training(seed=1) == Checkpoint.objects.get()
    assert begin_training("").name == "seq2seq-1"


def test_deleting_a_checkpoint_deletes_its_files(
    checkpoint, settings, django_capture_on_commit_callbacks
):
    assert stored_files(settings)
    with django_capture_on_commit_callbacks(execute=True):
        delete_checkpoint(checkpoint=checkpoint)
    assert stored_files(settings) == []


def test_long_texts_are_learned_whole_and_cut_ones_are_counted(
    make_dataset, begin_training, client_of, manager
):
    make_dataset([ItemRecord("1", "a" * 300, "b" * 300), ItemRecord("2", "a", "b")], name="long")
    whole = run_job(begin_training("whole", data=["long"], epochs=1).job)
    assert whole.result["results"] == {"examples": 2}
    assert "cut" not in whole.result["summary"]
    cut = run_job(begin_training("short", data=["long"], epochs=1, max_length=128).job)
    assert cut.result["results"] == {"examples": 2, "examples_cut": 1}
    assert "were too long, and were cut: 1." in cut.result["summary"]
    assert "were too long, and were cut: 1." in client_of(manager).get(cut.result["url"]).text
