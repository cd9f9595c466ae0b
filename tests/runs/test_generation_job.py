import pytest

from generation.generators._prompted import CausalWriter
from generation.runs.checkpoints import delete_checkpoint
from generation.runs.systems import start_generation
from metaphorum.corpora.models import Output, System
from metaphorum.corpora.writing import writing_to
from metaphorum.errors import InputError
from metaphorum.jobs.execution import run_attempt
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import cancel_job, retry_job
from metaphorum.tables.records import ItemRecord
from tests.jobs.inline import run_job

SAMPLING = {"model": "gpt2", "sample": True, "outputs": 2, "max_new_tokens": 4, "batch_size": 1}


def start(dataset, system="sampled", **changes):
    options = SAMPLING | changes
    return start_generation(dataset=dataset, system=system, generator="causal", options=options)


def outputs_of(name):
    return list(Output.objects.filter(system__name=name).values_list("item__key", "rank", "text"))


@pytest.fixture
def on_second_group(monkeypatch):
    """Does something as the second group of items is generated, and lists the groups' sizes."""

    def arrange(action):
        generate, sizes = CausalWriter.generate, []

        def watched(self, items):
            sizes.append(len(items))
            if len(sizes) == 2:
                action()
            return generate(self, items)

        monkeypatch.setattr(CausalWriter, "generate", watched)
        return sizes

    return arrange


def test_outputs_are_ranked_and_traceable(make_dataset):
    job = run_job(start(make_dataset(2), seed=7))
    assert job.queue == "gpu"
    assert [row[:2] for row in outputs_of("sampled")] == [("1", 1), ("1", 2), ("2", 1), ("2", 2)]
    provenance = System.objects.get().provenance
    assert (provenance["model"], provenance["seed"]) == ("folder:gpt2", 7)
    assert provenance["options"]["max_new_tokens"] == 4
    assert "torch" in provenance["versions"]
    assert job.result["outputs"] == 4


def test_the_engine_and_its_precision_are_recorded(make_dataset, monkeypatch):
    monkeypatch.setattr("torch.cpu.get_capabilities", lambda: {"avx512_bf16": True})
    dataset = make_dataset(1)
    for model in ("gpt2", "bert"):
        run_job(start(dataset, model, model=model, precision="auto"))
    found = {system.name: system.provenance for system in System.objects.all()}
    assert {name: (facts["engines"], facts["precision"]) for name, facts in found.items()} == {
        "gpt2": (["metaphorum"], "float32"),
        "bert": (["transformers"], "bfloat16"),
    }


def test_a_crashed_job_shows_nothing_and_resumes_to_the_same_outputs(make_dataset, on_second_group):
    dataset = make_dataset(19)
    run_job(start(dataset, "whole"))
    sizes = on_second_group(lambda: 1 / 0)
    job = start(dataset)
    with pytest.raises(ZeroDivisionError):
        run_job(job)
    assert outputs_of("sampled") == []
    assert not System.objects.filter(name="sampled").exists()
    retry_job(job=job)
    run_job(job)
    assert sizes == [8, 8, 8, 3]
    assert outputs_of("sampled") == outputs_of("whole")


def test_a_cancelled_job_writes_no_more_and_asking_again_goes_on(make_dataset, on_second_group):
    dataset = make_dataset(10)
    job = start(dataset)
    sizes = on_second_group(lambda: cancel_job(job=job))
    run_attempt(job.pk)
    assert Output.with_hidden.count() == 16
    run_job(start(dataset))
    assert sizes == [8, 2, 2]
    assert len(outputs_of("sampled")) == 20


def test_asking_twice_makes_one_job(make_dataset):
    dataset = make_dataset(1)
    assert start(dataset) == start(dataset)
    with pytest.raises(InputError, match="is making"):
        start(dataset, seed=1)


def test_the_same_request_fills_in_items_that_came_later(project, make_dataset):
    dataset = make_dataset(2)
    run_job(start(dataset))
    before = outputs_of("sampled")
    with writing_to(project, dataset.name) as writer:
        writer.add_items([ItemRecord("late", "A late item.")])
    run_job(start(dataset))
    assert outputs_of("sampled")[:4] == before
    assert [row[0] for row in outputs_of("sampled")[4:]] == ["late", "late"]


@pytest.mark.parametrize(
    ("system", "changes", "message"),
    [
        ("imported", {}, "made another way"),
        (" ", {}, "1 to 200 characters"),
        ("new", {"prompt": "{domain}"}, "needs {domain}"),
        ("new", {"beams": 2}, "The options are: model"),
        ("new", {"temperature": "nan"}, "temperature"),
        ("new", {"prompt": "a\0"}, "NUL"),
    ],
)
def test_a_bad_request_makes_no_job(make_dataset, system, changes, message):
    dataset = make_dataset(1, ["imported"])
    with pytest.raises(InputError, match=message):
        start(dataset, system, **changes)
    assert not Job.objects.exists()


def test_a_checkpoint_brings_its_generator_prompt_and_data_hash(checkpoint, pairs):
    options = {"model": "tuned", "max_new_tokens": 2}
    job = run_job(start_generation(dataset=pairs, system="s", generator=None, options=options))
    provenance = System.objects.get().provenance
    assert (provenance["generator"], provenance["model"]) == ("seq2seq", "checkpoint:tuned")
    assert provenance["options"]["prompt"] == "Say: {text}"
    assert provenance["training_data_hash"] == checkpoint.manifest["data_hash"]
    assert job.result["items_in_training_data"] == 12


def test_a_replaced_checkpoint_is_not_taken_for_the_old_one(checkpoint, pairs, begin_training):
    job = start_generation(dataset=pairs, system="s", generator=None, options={"model": "tuned"})
    delete_checkpoint(checkpoint=checkpoint)
    run_job(begin_training(seed=1).job)
    with pytest.raises(InputError, match="has been replaced"):
        run_job(job)


def test_cut_outputs_are_marked_counted_and_shown(make_dataset, project, client_of, manager):
    job = run_job(start(make_dataset(2), sample=False, outputs=1))
    assert list(Output.objects.values_list("cut", flat=True)) == [True, True]
    assert job.result["cut"] == 2
    assert "2 reached max_new_tokens" in job.result["summary"]
    client, text = client_of(manager), "  if a:\r\n    b"
    typed = {"text": text, "option-model": "gpt2", "option-max_new_tokens": 2}
    page = client.post("/p/study/models/try/?generator=causal", typed).url
    trial = run_job(Job.objects.first())
    assert trial.result["input"]["text"] == "  if a:\n    b"
    assert [output["cut"] for output in trial.result["outputs"]] == [True]
    assert client.get(page).text.count("Cut short") == 1


def test_a_system_of_the_first_release_can_gain_outputs_with_its_settings(make_dataset):
    dataset = make_dataset(1)
    run_job(start(dataset, trim=True))
    system = System.objects.get()
    for added in ("trim", "system_prompt", "history"):
        del system.provenance["options"][added]
    system.save()
    assert run_job(start(dataset, trim=True)).result["outputs"] == 2
    with pytest.raises(InputError, match="made another way"):
        start(dataset)
