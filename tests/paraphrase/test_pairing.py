import json

import pytest

from annotation.rounds.models import Unit
from generation.pairing import build_job
from generation.pairing.building import start_build
from generation.pairs.metanet_builder import MetaNetBuilder
from generation.wordlevel.model import WordModel, WordSettings
from metaphorum.corpora.models import Dataset, Item
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import retry_job
from metaphorum.tables.records import ItemRecord
from tests.jobs.inline import run_job
from tests.paraphrase import toy

TABLE_1 = {"pairs": 6, "distinct_sentences": 6, "mappings": 1, "domains": 2, "mean_words": 5.7}


@pytest.fixture
def start(project, toy_resources):
    def submit(dataset="pairs", append=False, **changes):
        return start_build(
            project=project,
            builder="metanet",
            dataset=dataset,
            options=toy_resources | changes,
            append=append,
            operator=True,
        )

    return submit


def contents(name):
    items = Item.objects.filter(dataset__name=name)
    return list(items.values_list("key", "text", "reference", "fields"))


def test_a_build_publishes_pairs_with_table_1(start):
    job = run_job(start())

    dataset = Dataset.objects.get(name="pairs")
    assert dataset.summary == TABLE_1
    assert dataset.provenance["pair_builds"][0]["builder"] == "metanet"
    assert job.result["url"] == dataset.get_absolute_url()
    item = Item.objects.get(text="She is a leader .")
    assert item.reference == "She is a pilot ."
    assert item.fields["target_domain"] == "Governing action"
    assert item.fields["source_domain"] == "Vehicular motion"


def test_a_crashed_build_shows_nothing_and_resumes(start, monkeypatch):
    run_job(start("whole"))
    monkeypatch.setattr(build_job, "SENTENCES_PER_STEP", 2)
    build, steps = MetaNetBuilder.build, []

    def crash_once(self, sentences):
        steps.append(sentences)
        if len(steps) == 2:
            raise OSError
        return build(self, sentences)

    monkeypatch.setattr(MetaNetBuilder, "build", crash_once)
    job = start()
    with pytest.raises(OSError):
        run_job(job)
    assert not Dataset.objects.filter(name="pairs").exists()

    retry_job(job=job)
    run_job(job)
    assert len(steps) == 4
    assert contents("pairs") == contents("whole")


def test_a_job_that_died_after_publishing_succeeds_when_run_again(start):
    job = run_job(start())
    Job.objects.filter(pk=job.pk).update(status=Job.Status.FAILED)
    retry_job(job=job)
    assert run_job(job).result["added"] == len(contents("pairs")) == 6


def test_appending_adds_only_new_pairs(start, make_dataset):
    make_dataset([ItemRecord("1", "She is a leader.", "She is a pilot.")], name="pairs")
    with pytest.raises(InputError, match="append"):
        start()

    assert run_job(start(append=True)).result["added"] == 5
    assert Dataset.objects.get(name="pairs").summary["pairs"] == 6


@pytest.fixture
def build_poetry(project, toy_resources, tmp_path):
    """Real, tiny models, with a classifier to which every word is metaphoric."""
    settings = WordSettings(task="metaphor", max_length=64, threshold=0)
    WordModel.start(toy_resources["model"], settings).save(tmp_path / "classifier")
    options = toy.for_poetry(toy_resources) | {
        "classifier": str(tmp_path / "classifier"),
        "min_similarity": -1,
        "check_literal": False,
    }

    def build(**changes):
        given = {"builder": "poetry", "dataset": "pairs", "options": options | changes}
        return run_job(start_build(project=project, **given, append=True, operator=True))

    return build


def test_a_poetry_build_adds_to_the_authors_pairs(build_poetry, make_dataset, tmp_path):
    frames = {"target_frame": "PERCEPTION_ACTIVE", "source_frame": "FILLING"}
    make_dataset([ItemRecord("1", "Watch the sea", "Fill the sea", fields=frames)], name="pairs")
    make_dataset([ItemRecord("1", "It is day", "morning leads the way.")], name="test")
    make_dataset([ItemRecord("1", "Sorrow drives the night,")], name="verse")
    poem = tmp_path / "poem.txt"
    poem.write_text("II\n\n  Hope leads the heart\nMorning leads the way\n", newline="\r\n")

    job = build_poetry(data=["verse", str(poem)], exclude=["test"])

    assert (job.result["added"], job.result["pairs"]) == (2, 3)
    built = Item.objects.filter(dataset__name="pairs").exclude(key="1")
    assert {item.reference: item.fields["source_domain"] for item in built} == {
        "Sorrow drives the night,": "Operate vehicle",
        "Hope leads the heart": "Leadership",
    }
    for item in built:
        words = item.fields["metaphor_word"], item.fields["literal_word"]
        assert item.text == item.reference.replace(*words) != item.reference
    assert Dataset.objects.get(name="pairs").provenance["pair_builds"][0]["builder"] == "poetry"


def test_a_poetry_build_says_when_no_line_is_usable(build_poetry, make_dataset):
    make_dataset([ItemRecord("1", "床前明月光，疑是地上霜。")], name="verse")
    with pytest.raises(InputError, match="Give English poetry"):
        build_poetry(data=["verse"])


def test_asking_twice_starts_one_job(start):
    assert start() == start()
    with pytest.raises(InputError, match=r"Job \d+ is making"):
        start(seed=1)


def test_a_build_with_no_pairs_fails_and_leaves_no_dataset(start):
    with pytest.raises(InputError, match="No pair passed"):
        run_job(start(min_probability=0.9))
    assert not Dataset.objects.exists()


def test_a_sample_of_pairs_becomes_a_round(start, make_round):
    run_job(start())
    round = make_round(dataset=Dataset.objects.get(), preset="pair-check", sample_items=4)
    assert Unit.objects.of(round).count() == 4
    assert round.protocol.rated_systems == ["pairs"]


def test_the_page_builds_from_uploads(client_of, manager, uploads):
    client = client_of(manager)
    form = {"dataset": "pairs", "option-follow_parents": "on", "option-precision": "auto"}
    form |= {f"option-{name}": value for name, value in uploads.items()}
    response = client.post("/p/study/models/build-pairs/metanet/", form)

    assert response.url == Job.objects.get().get_absolute_url()
    run_job(Job.objects.get())
    page = client.get("/p/study/datasets/pairs/pairs/")
    assert page.context["summary"] == TABLE_1
    assert "preset=pair-check" in page.text
    assert (
        "exists. Use another name" in client.post("/p/study/models/build-pairs/metanet/", form).text
    )
    assert "COMET" in client.get("/p/study/models/build-pairs/poetry/").text


def test_the_api_builds_and_summarises(api_of, manager, researcher, uploads):
    body = {"builder": "metanet", "dataset": "pairs", "options": uploads}
    url = "/api/v1/projects/study/"
    assert api_of(researcher).post(url + "pair-builds/", body).status_code == 403
    assert api_of(manager).post(url + "pair-builds/", body).status_code == 202

    run_job(Job.objects.get())
    assert api_of(researcher).get(url + "datasets/pairs/pair-summary/").json() == TABLE_1
    listed = api_of(researcher).get("/api/v1/pair-builders/").json()
    assert [builder["name"] for builder in listed] == ["metanet", "poetry"]


def test_the_api_cannot_name_a_path_on_the_server(api_of, manager, project, toy_resources):
    body = {"builder": "metanet", "dataset": "pairs", "options": toy_resources}
    response = api_of(manager).post("/api/v1/projects/study/pair-builds/", body)
    assert response.status_code == 400
    assert not Job.objects.exists()


def test_the_pages_keep_to_roles(client_of, researcher, outsider, make_dataset):
    make_dataset(name="plain")
    assert client_of(researcher).post("/p/study/models/build-pairs/metanet/").status_code == 403
    assert "has no pairs" in client_of(researcher).get("/p/study/datasets/plain/pairs/").text
    assert client_of(outsider).get("/p/study/datasets/plain/pairs/").status_code == 404


def test_the_command_prints_table_1(cli, toy_resources):
    flags = [f"--{name}={toy_resources[name]}" for name in ("framenet", "metanet", "model")]
    settings = ["--set", "min_probability=0", "--set", "check_meaning=false", "--format", "json"]
    assert json.loads(cli("pairs", "build", "metanet", "p/d", *flags, *settings).stdout) == TABLE_1
