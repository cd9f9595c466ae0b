"""Building, mining and drawing as jobs, from the pages, the API and the command line."""

import gzip
import io
import json
import zipfile

import pytest
from django.core.files.base import ContentFile

from annotation.rounds.models import Round
from generation.generators.nominal.classifier import Classifier
from generation.mining import mining_job
from generation.mining.starting import start_building, start_drawing, start_mining
from generation.mining.statistics import corpus_statistics
from generation.runs.resources import add_resource
from metaphorum.corpora.models import Dataset, Item
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.jobs.queue import retry_job
from metaphorum.tables.records import ItemRecord
from tests.jobs.inline import run_job
from tests.nominal import toy

BOOK = "第1章 雨\n　　月亮像小船。老师不见了。好。\n　　月亮像小船！\n"
PAGE = "/p/study/datasets/{}/corpus/"
API = "/api/v1/projects/study/datasets/{}/corpus/"


def _texts(name):
    return list(Item.objects.filter(dataset__name=name).values_list("text", flat=True))


def _build(project, content, file="book.txt", **options):
    add_resource(project=project, file=ContentFile(content, file))
    return run_job(
        start_building(project=project, name="books", options={"books": [file], **options})
    )


@pytest.mark.parametrize(
    ("content", "file", "options"),
    [
        (BOOK.replace("\n", "\r\n").encode("utf-8-sig"), "book.TXT", {}),
        (BOOK.replace("\n", "\r").encode("utf-16"), "book.txt", {"encoding": "utf-16"}),
        (gzip.compress(BOOK.encode("gb18030"), mtime=0), "书.txt.gz", {"encoding": "gb18030"}),
    ],
)
def test_a_book_gives_the_same_sentences_however_it_was_saved(project, content, file, options):
    _build(project, content, file, **options)
    assert _texts("books") == ["月亮像小船。", "老师不见了。"]


@pytest.mark.parametrize(
    ("content", "file", "options", "message"),
    [
        (BOOK.encode("gb18030"), "book.txt", {}, "not utf-8 text. Set the encoding"),
        (gzip.compress(BOOK.encode(), mtime=0)[:-9], "book.txt.gz", {}, "cannot be read"),
        (b"PK\x03\x04\xff", "book.epub", {}, "Save it as plain text"),
        (b"no stop here", "book.txt", {}, "hold no sentences"),
        (BOOK.encode(), "book.txt", {"encoding": "rot13"}, "encoding: give one such as"),
        (BOOK.encode(), "book.txt", {"min_tokens": 200}, "must not be above"),
    ],
)
def test_a_bad_book_leaves_no_dataset(project, content, file, options, message):
    with pytest.raises(InputError, match=message):
        _build(project, content, file, **options)
    assert not Dataset.with_hidden.exists()


def test_a_zip_gives_table_6_on_the_page_and_in_the_api(project, manager, client_of, api_of):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        archive.writestr("children/a.txt", BOOK)
        archive.writestr("translated/b.txt", "月亮像小船。时间还在那里。")
        archive.writestr("translated/c.txt", "春天像流水。")
        archive.writestr("translated/d.epub", b"\xff")
        archive.writestr("__MACOSX/translated/._c.txt", b"\xff")
    client = client_of(manager)
    assert "First upload the books" in client.get("/p/study/models/new-corpus/").text
    add_resource(project=project, file=ContentFile(stream.getvalue(), "clc.zip"))
    client.post("/p/study/models/new-corpus/", {"name": "clc", "option-books": "file:clc.zip"})
    page = client.get(run_job(Job.objects.get()).result["url"])
    assert "translated" in page.text
    assert Job.objects.get().log_lines.get().text.endswith("not .txt or .txt.gz: 1.")
    assert api_of(manager).get(API.format("clc")).json() == {
        "sentences": 4,
        "tokens": 25,
        "tokens_per_sentence": 6.25,
        "labels": {},
        "categories": [
            {"category": "children", "books": 1, "sentences": 2, "tokens": 12},
            {"category": "translated", "books": 2, "sentences": 2, "tokens": 13},
        ],
        "dropped": {"short": 1, "repeated": 2},
    }


@pytest.fixture
def labelled(make_dataset):
    rows = [ItemRecord(str(n), row.text, label=row.label) for n, row in enumerate(toy.LABELLED)]
    return make_dataset(rows, name="cmc")


def test_a_labelled_dataset_gives_table_2(labelled):
    statistics = corpus_statistics(labelled)
    assert statistics["labels"] == {"1": 18, "0": 18}
    assert statistics["tokens"] == len("".join(toy.METAPHORS + toy.LITERAL))
    assert corpus_statistics(labelled, limit=35) is None


def test_targets_are_drawn_through_the_api(labelled, manager, api_of):
    sent = {"name": "words", "options": {"count": 6}}
    first, again = (
        api_of(manager).post(API.format("cmc") + "targets/", sent, format="json") for _ in "12"
    )
    assert (first.status_code, first.json()["id"]) == (202, again.json()["id"])
    run_job(Job.objects.get())
    assert sorted(_texts("words")) == sorted(toy.TARGETS)
    with pytest.raises(InputError, match="already has a dataset named words"):
        start_drawing(dataset=labelled, name="words", options={})


def test_annotated_targets_of_metaphors_come_before_the_rule(make_dataset):
    rows = [("海上的月亮像船。", "1", "海"), ("街道像河。", "1", "_"), ("狗叫了。", "0", "狗")]
    records = [ItemRecord(text, text, "", label, {"tenor": word}) for text, label, word in rows]
    dataset = make_dataset(records)
    run_job(start_drawing(dataset=dataset, name="words", options={"count": 1}))
    assert _texts("words") == ["海"]
    with pytest.raises(InputError, match="have 1 distinct"):
        run_job(start_drawing(dataset=dataset, name="more", options={"count": 2}))


def test_only_managers_start_jobs_and_nobody_names_a_server_path(
    labelled, manager, researcher, outsider, api_of, client_of, tmp_path
):
    assert client_of(researcher).get(PAGE.format("cmc")).status_code == 200
    for action in ("mine/", "targets/", "label/"):
        assert client_of(researcher).post(PAGE.format("cmc") + action).status_code == 403
        assert api_of(researcher).post(API.format("cmc") + action).status_code == 403
    assert api_of(outsider).get(API.format("cmc")).status_code == 404
    sent = {"name": "books", "options": {"books": [str(tmp_path)]}}
    refusal = api_of(manager).post("/api/v1/projects/study/corpora/", sent, format="json")
    assert refusal.status_code == 400
    assert not Job.objects.exists()


@pytest.mark.parametrize("generator", ["cmc-classifier", "nominal"])
def test_mined_sentences_go_to_a_labelling_round(
    generator, train, make_dataset, manager, client_of
):
    make_dataset([*toy.LITERAL, *toy.METAPHORS[:4], "月亮像小船！"], name="books")
    make_dataset([toy.METAPHORS[1]], name="done")
    client = client_of(manager)
    assert "First train" in client.get(PAGE.format("books") + "mine/").text
    train(generator, "finder")
    assert "checkpoint:finder" in client.get(PAGE.format("books") + "mine/").text
    sent = {"name": "mined", "option-model": "finder", "option-exclude": "done"}
    client.post(PAGE.format("books") + "mine/", sent)
    page = client.get(run_job(Job.objects.latest("id")).result["url"])
    assert sorted(_texts("mined")) == sorted([toy.METAPHORS[0], *toy.METAPHORS[2:4]])
    assert "Send to a labelling round" in page.text
    client.post(PAGE.format("mined") + "label/")
    round = Round.objects.get(name="mined", dataset__name="mined")
    assert round.is_draft
    assert [question.name for question in round.protocol.questions] == ["metaphor"]


def test_mining_resumes_and_keeps_the_likeliest(train, make_dataset, monkeypatch):
    train("cmc-classifier", "finder", epochs=1)
    chances = {f"句子{n}。": (n * 7 % 20) / 20 for n in range(20)}
    read = []

    def probabilities(_, texts):
        read.append(texts)
        if len(read) == 2:
            raise MemoryError
        return [chances[text] for text in texts]

    monkeypatch.setattr(Classifier, "probabilities", probabilities)
    monkeypatch.setattr(mining_job, "_SAVE_SECONDS", 0)
    options = {"model": "finder", "count": 3, "batch_size": 1}
    job = start_mining(dataset=make_dataset(list(chances)), name="mined", options=options)
    with pytest.raises(MemoryError):
        run_job(job)
    retry_job(job=job)
    run_job(job)
    assert [chances[text] for text in _texts("mined")] == [0.95, 0.9, 0.85]
    assert list(map(len, read)) == [8, 8, 8, 4]


def test_a_model_without_an_identifier_cannot_mine(train, labelled):
    train("nominal-lstm", "lstm", max_steps=1)
    with pytest.raises(InputError, match="cannot identify metaphors"):
        start_mining(dataset=labelled, name="mined", options={"model": "lstm"})


def test_the_commands_build_and_describe_a_corpus(cli, tmp_path):
    (tmp_path / "essays").mkdir()
    (tmp_path / "essays" / "a.txt").write_text(BOOK, encoding="utf-8")
    assert cli("corpus", "build", "zh/books", tmp_path / "essays").stdout == "zh/books\n"
    assert json.loads(cli("corpus", "stats", "zh/books").stdout)["categories"] == [
        {"category": "essays", "books": 1, "sentences": 2, "tokens": 12}
    ]
