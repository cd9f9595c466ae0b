import re

import pytest
from django.core.files.base import ContentFile

from annotation.judges.runs import JudgeOptions
from generation.generators import all_generators
from generation.generators._prompted import Seq2SeqWriter
from generation.generators.base import Explanation
from generation.metrics.catalogue import all_metrics
from generation.pairs.builders import BUILDERS
from generation.runs.checkpoints import delete_checkpoint
from generation.runs.models import Checkpoint, Resource
from generation.runs.option_forms import OptionsForm
from generation.runs.resources import add_resource
from generation.runs.trials import start_trial
from metaphorum.corpora.models import System
from metaphorum.jobs.models import Job
from metaphorum.ui.option_labels import OPTION_LABELS
from tests.jobs.inline import run_job


def test_a_manager_trains_tries_and_generates_in_a_browser(sign_in, manager, pairs, monkeypatch):
    # A subclass, because `isinstance` remembers for good that a class fitted a protocol.
    class Explaining(Seq2SeqWriter):
        def explain(self, text):
            return Explanation(["<b>", "cat"], [0.1, 0.7], "A verdict")

    monkeypatch.setattr("generation.generators._prompted.Seq2SeqWriter", Explaining)
    page = sign_in(manager)
    page.goto("/p/study/models/")
    page.get_by_role("link", name="Train a model").click()
    page.get_by_role("link", name="seq2seq").click()
    page.get_by_label("Checkpoint name").fill("tuned")
    page.get_by_label("Model", exact=True).fill("t5")
    page.get_by_label("pairs").check()
    page.get_by_label("prompt").fill("Say\n{text}")
    page.get_by_role("button", name="Start training").click()
    page.get_by_text("Queued").first.wait_for()
    run_job(Checkpoint.objects.get().job)
    page.reload()
    assert page.locator("img.plot").evaluate("image => image.naturalWidth") > 0

    page.get_by_role("link", name="Try it").click()
    page.get_by_label("Text", exact=True).fill("a cat")
    page.get_by_role("button", name="Run").click()
    page.get_by_text("Waiting for a worker").wait_for()
    run_job(Job.objects.first())
    page.get_by_text("A verdict").first.wait_for()
    assert page.locator(".heat .shade-0").first.text_content() == "<b>0.10"
    assert page.locator(".heat .shade-5").first.text_content() == "cat0.70"

    page.goto("/p/study/datasets/pairs/generate/")
    page.get_by_role("link", name="tuned").click()
    page.get_by_text("More options").click()
    page.get_by_label("Most new tokens").fill("2")
    page.get_by_role("button", name="Generate").click()
    page.wait_for_url("**/jobs/**")
    run_job(Job.objects.first())
    options = System.objects.get(name="tuned").provenance["options"]
    assert (options["prompt"], options["max_new_tokens"]) == ("Say\n{text}", 2)


def test_a_refusal_keeps_what_was_typed(client_of, manager, pairs):
    typed = {"system": "mine", "option-model": "t5", "option-prompt": "{nothing}"}
    page = client_of(manager).post("/p/study/datasets/pairs/generate/?generator=seq2seq", typed)
    assert "The template needs {nothing}" in page.text
    assert 'value="mine"' in page.text
    assert not Job.objects.exists()


@pytest.mark.parametrize("name", all_generators())
def test_every_option_of_every_generator_has_a_field(client_of, manager, project, name):
    add_resource(project=project, file=ContentFile(b"A sentence.", "corpus.txt"))
    generator, client = all_generators()[name], client_of(manager)
    for route, options in [("train", generator.train_options), ("try", generator.options)]:
        if options is not None:
            page = client.get(f"/p/study/models/{route}/?generator={name}").text
            assert [key for key in options.model_fields if f'"option-{key}"' not in page] == []


def test_every_option_has_a_label_in_words():
    models = [m for each in all_generators().values() for m in (each.options, each.train_options)]
    models += [metric.scorer.Options for metric in all_metrics().values()]
    models += [builder.options for builder in BUILDERS.all().values()]
    models.append(JudgeOptions)
    assert {key for model in models if model for key in model.model_fields} <= set(OPTION_LABELS)


def test_a_refusal_names_the_option_as_the_form_does(project, client_of, manager):
    sent = {"text": "A text.", "option-model": "t5", "option-num_beams": "0"}
    page = client_of(manager).post("/p/study/models/try/?generator=seq2seq", sent).text
    assert ">Beams</label>" in page and "“Beams”: " in page


def test_a_form_gives_only_what_differs_from_the_defaults(project):
    typed = {"option-model": "gpt2", "option-precision": "float32", "option-seed": "0"}
    form = OptionsForm(
        all_generators()["causal"].options, project, typed | {"option-chat": "False"}
    )
    assert form.is_valid()
    assert form.values() == {"model": "gpt2", "seed": 0, "chat": False}


def test_files_are_uploaded_by_managers_and_seen_by_researchers(
    client_of, manager, researcher, tmp_path
):
    (tmp_path / "norms.csv").write_text("word,value\n")
    for user, status in [(researcher, 403), (manager, 302)]:
        with (tmp_path / "norms.csv").open("rb") as file:
            answer = client_of(user).post("/p/study/models/files/", {"file": file})
        assert answer.status_code == status
    assert "file:norms.csv" in client_of(researcher).get("/p/study/models/files/").text
    client_of(manager).post(f"/p/study/models/files/{Resource.objects.get().pk}/delete/")
    assert not Resource.objects.exists()


def test_a_checkpoint_in_training_shows_the_time_left(client_of, manager, begin_training):
    checkpoint = begin_training()
    Job.objects.update(status="running", done=1, total=4, seconds_left=600)
    assert "10 min left" in client_of(manager).get(checkpoint.get_absolute_url()).text


def test_a_text_whose_tokens_weigh_next_to_nothing_stays_pale(client_of, manager, project):
    job = start_trial(
        project=project, generator="nominal", options={"model": "bert"}, text="雨来了。", columns={}
    )
    weighed = {"text": "雨来了。", "tokens": ["雨", "来了。"], "weights": [0, 0.002]}
    Job.objects.update(status="succeeded", result={"input": weighed, "outputs": []})
    page = client_of(manager).get(f"/p/study/models/try/{job.pk}/").text
    assert re.findall(r'class="shade-(\d)', page) == ["0", "0"]
    assert "Other columns" not in page


def test_the_method_s_form_leads_with_its_data_and_shows_the_ablations(project):
    form = OptionsForm(all_generators()["nominal"].train_options, project)
    assert [field.name for field in form.main_fields()] == [
        *("data", "targets", "model", "unlabelled", "epochs", "self_training", "weighting")
    ]


@pytest.mark.parametrize("ending", ["succeeded", "failed"])
def test_the_job_of_a_deleted_checkpoint_no_longer_offers_it(
    client_of, manager, begin_training, ending
):
    checkpoint, client = begin_training(), client_of(manager)
    url = checkpoint.get_absolute_url()
    Job.objects.update(status=ending, result={"url": url} if ending == "succeeded" else {})
    page = Job.objects.get().get_absolute_url()
    offer = url if ending == "succeeded" else "/retry/"
    assert offer in client.get(page).text

    delete_checkpoint(checkpoint=Checkpoint.objects.get())
    assert offer not in client.get(page).text
    assert "The checkpoint tuned was deleted." in client.get(page).text
