"""Checkpoints, uploads and training state in a bucket, against moto's server."""

import boto3
import pytest
from django.core.files.base import ContentFile
from moto.server import ThreadedMotoServer

from generation.modelling.examples import read_examples
from generation.modelling.options import Reference
from generation.runs.checkpoints import delete_checkpoint
from generation.runs.resolving import resolve_reference
from generation.runs.resources import add_resource, delete_resource
from generation.runs.systems import start_generation
from generation.training import finetuning
from metaphorum.jobs.queue import retry_job
from tests.jobs.inline import run_job


@pytest.fixture
def keys_in_bucket(settings):
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    access = {"endpoint_url": "http://{}:{}".format(*server.get_host_and_port())}
    access["region_name"] = "us-east-1"
    client = boto3.client("s3", aws_access_key_id="test", aws_secret_access_key="test", **access)
    client.create_bucket(Bucket="runs")
    options = {"bucket_name": "runs", "access_key": "test", "secret_key": "test", **access}
    bucket = {"BACKEND": "storages.backends.s3.S3Storage", "OPTIONS": options}
    settings.STORAGES = {**settings.STORAGES, "default": bucket}
    yield lambda: [
        each["Key"] for each in client.list_objects_v2(Bucket="runs").get("Contents", [])
    ]
    server.stop()


def test_workers_that_share_only_a_bucket_carry_on_from_each_other(
    keys_in_bucket,
    project,
    pairs,
    begin_training,
    settings,
    tmp_path,
    monkeypatch,
    django_capture_on_commit_callbacks,
):
    settings.TRAINING_SAVE_SECONDS = 0
    checkpoint = begin_training(max_steps=2)
    pair_loss = finetuning.pair_loss
    with monkeypatch.context() as first_worker, pytest.raises(ZeroDivisionError):
        first_worker.setattr(
            finetuning, "pair_loss", lambda *batch: 1 / 0 if keys_in_bucket() else pair_loss(*batch)
        )
        run_job(checkpoint.job)

    settings.HOME = tmp_path / "second worker"
    retry_job(job=checkpoint.job)
    assert run_job(checkpoint.job).log_lines.filter(text="Resumed at step 1 of 2.").exists()
    assert {key.partition("/")[0] for key in keys_in_bucket()} == {"checkpoints"}
    corpus = add_resource(project=project, file=ContentFile("秋天\n".encode(), "语料.txt"))

    settings.HOME = tmp_path / "third worker"
    options = {"model": "tuned", "max_new_tokens": 2}
    job = run_job(start_generation(dataset=pairs, system="s", generator=None, options=options))
    assert job.result["outputs"] == 12
    path = resolve_reference(corpus.reference, Reference.DATASET, project=project)
    assert read_examples([path])[0].text == "秋天"

    checkpoint.refresh_from_db()
    with django_capture_on_commit_callbacks(execute=True):
        delete_checkpoint(checkpoint=checkpoint)
    delete_resource(resource=corpus)
    assert keys_in_bucket() == []
    assert not list(settings.HOME.rglob("*.safetensors"))
