import io
import zipfile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from metaphorum.corpora.models import Output
from metaphorum.jobs.models import Job
from tests.jobs.inline import run_job

ROOT = "/api/v1/projects/study"


def test_training_generating_and_trying(api_of, manager, pairs):
    api = api_of(manager)
    listed = {each["name"]: each for each in api.get("/api/v1/generators/").json()}
    assert listed["seq2seq"]["options"]["properties"]["num_beams"]["default"] == 1

    options = {"model": "t5", "data": ["pairs"], "epochs": 2}
    asked = api.post(f"{ROOT}/checkpoints/", {"generator": "seq2seq", "options": options})
    assert (asked.status_code, asked.json()["ready"]) == (202, False)
    run_job(Job.objects.get(pk=asked.json()["job"]))
    assert api.get(f"{ROOT}/checkpoints/seq2seq-1/").json()["ready"]
    assert len(api.get(f"{ROOT}/checkpoints/seq2seq-1/losses/").json()["results"]) == 2

    options = {"model": "seq2seq-1", "max_new_tokens": 2}
    asked = api.post(f"{ROOT}/datasets/pairs/generate/", {"system": "s", "options": options})
    run_job(Job.objects.get(pk=asked.json()["id"]))
    assert Output.objects.count() == 12

    asked = api.post(f"{ROOT}/trials/", {"text": "cat 0", "options": options})
    (output,) = run_job(Job.objects.get(pk=asked.json()["id"])).result["outputs"]
    assert output["text"] == Output.objects.first().text

    assert api.delete(f"{ROOT}/checkpoints/seq2seq-1/").status_code == 204
    assert api.get(f"{ROOT}/checkpoints/").json()["results"] == []


def test_a_downloaded_checkpoint_can_be_uploaded_and_used(api_of, manager, checkpoint):
    api = api_of(manager)
    content = b"".join(api.get(f"{ROOT}/checkpoints/tuned/download/").streaming_content)
    assert "tuned/model.safetensors" in zipfile.ZipFile(io.BytesIO(content)).namelist()
    file = SimpleUploadedFile("copy.zip", content)
    stored = api.post(f"{ROOT}/files/", {"file": file}, format="multipart").json()
    options = {"model": stored["reference"], "max_new_tokens": 2}
    asked = api.post(f"{ROOT}/trials/", {"text": "cat", "options": options})
    job = run_job(Job.objects.get(pk=asked.json()["id"]))
    assert job.params["options"]["prompt"] == "Say: {text}"
    assert api.delete(f"{ROOT}/files/{stored['id']}/").status_code == 204


@pytest.mark.parametrize("route", ["datasets/pairs/generate/", "trials/", "checkpoints/"])
def test_only_managers_start_jobs_and_never_on_a_path(
    api_of, manager, researcher, outsider, pairs, route, tmp_path
):
    options = {"model": f"path:{tmp_path}"} | ({"data": ["pairs"]} if "check" in route else {})
    body = {"generator": "seq2seq", "system": "s", "text": "a", "options": options, "operator": 1}
    answers = [
        api_of(user).post(f"{ROOT}/{route}", body) for user in (manager, researcher, outsider)
    ]
    assert [answer.status_code for answer in answers] == [400, 403, 404]
    assert "METAPHORUM_MODELS_DIR" in answers[0].json()["detail"]
    assert not Job.objects.exists()
