import pytest
from django.utils import translation

from annotation.rounds.simulation import simulate_annotators
from generation.languages import unread_language
from generation.metrics import engine
from generation.metrics.base import EMPTY_OUTPUT
from generation.metrics.overlap import SentenceChrf
from generation.scoring.reasons import translated
from generation.scoring.starting import start_scoring
from generation.scoring.stored import stored_table, summarise
from metaphorum.corpora.models import Dataset, Item, Metric, Score
from metaphorum.corpora.writing import writing_to
from metaphorum.errors import InputError
from metaphorum.jobs.queue import retry_job
from metaphorum.tables.records import ItemRecord
from tests.jobs.inline import run_job
from tests.metrics.helpers import score_rows


@pytest.fixture
def dataset(make_dataset):
    systems = {"a": ["Time flies.", "It pours.", ""], "b": ["Time flies.", "It rains.", "He fled."]}
    return make_dataset(["Time passes.", "It rains.", "He left."], systems)


@pytest.fixture
def scored(monkeypatch):
    """The outputs that chrF has been computed for."""
    seen, real = [], SentenceChrf.score

    def spy(self, samples):
        seen.extend(sample.output for sample in samples)
        return real(self, samples)

    monkeypatch.setattr(SentenceChrf, "score", spy)
    return seen


def score(dataset, *metrics, **settings):
    return run_job(start_scoring(dataset=dataset, metrics=metrics, **settings))


def add_outputs(dataset, system, texts, rank=1):
    items = Item.objects.filter(dataset=dataset).values_list("id", flat=True)
    with writing_to(dataset.project, dataset.name) as writer:
        system_id = writer.system(system).pk
        writer.add_outputs((system_id, i, rank, t) for i, t in zip(items, texts, strict=False))


def test_stored_scores_equal_direct_ones_and_keep_their_signatures(dataset):
    names = ["chrf_input", "ter_input", "dist_1"]
    score(dataset, *names)
    stored = stored_table(dataset)
    direct = score_rows(stored.rows, names)
    for by in ("output", "system"):
        assert stored.tabulate(by) == direct.tabulate(by)
    assert stored.signatures == direct.signatures
    summary = {metric.name: metric for metric in summarise(dataset)}
    assert summary["ter_input"].higher_is_better is False
    for name in names:
        found = {each.system: each.value for each in summary[name].systems}
        assert found == pytest.approx({s: values[name] for s, values in direct.by_system().items()})


def test_a_text_is_scored_once_across_systems_and_jobs(dataset, scored):
    score(dataset, "chrf_input", "dist_1")
    assert sorted(scored) == ["He fled.", "It pours.", "It rains.", "Time flies."]
    score(dataset, "chrf_input", "dist_1")
    assert Score.objects.count() == 6 + 2
    add_outputs(dataset, "late", ["Time flies.", "It weeps."])
    score(dataset, "chrf_input")
    assert scored[4:] == ["It weeps."]
    assert Score.objects.filter(metric__name="chrf_input").count() == 8


def test_other_settings_give_new_scores_and_keep_the_old(dataset, scored):
    score(dataset, "chrf_input")
    score(dataset, "chrf_input", detokenise=True)
    assert len(scored) == 8 and Metric.objects.count() == 2
    assert stored_table(dataset).signatures["chrf_input"].endswith("detokenised:yes")
    score(dataset, "chrf_input")
    assert len(scored) == 8
    assert stored_table(dataset).signatures["chrf_input"].endswith("detokenised:no")


def test_a_corpus_score_follows_a_systems_new_outputs(dataset):
    score(dataset, "corpus_chrf_input")
    before = stored_table(dataset).corpus["corpus_chrf_input"]
    add_outputs(dataset, "a", ["Time passes.", "It rains.", "He left."], rank=2)
    score(dataset, "corpus_chrf_input")
    after = stored_table(dataset).corpus["corpus_chrf_input"]
    assert after["a"] > before["a"] and after["b"] == before["b"]
    assert summarise(dataset)[0].systems[0].value == after["a"]


@pytest.mark.parametrize("name", ["corpus_bleu_input", "dist_1", "chrf_input"])
def test_a_figure_is_withheld_from_when_its_system_gains_outputs_until_it_is_scored_again(
    dataset, name, manager, client_of, api_of
):
    def shown():
        address = "/study/datasets/test/"
        [metric] = api_of(manager).get(f"/api/v1/projects{address}metrics/").json()
        header, rows = stored_table(dataset).tabulate("system")
        assert [row[2] for row in rows] == pytest.approx([s["value"] for s in metric["systems"]])
        stale = [s["system"] for s in metric["systems"] if s["stale"] and s["value"] is None]
        assert [row[0] for row in rows if header[-1] == "stale" and row[-1] == name] == stale
        assert client_of(manager).get(f"/p{address}scores/").text.count("Out of date") == len(stale)
        assert " ".join(stored_table(dataset).notes()).count("gained outputs") == len(stale)
        return stale

    score(dataset, name)
    assert shown() == []
    add_outputs(dataset, "a", [""], rank=2)  # which leaves some figures as they were
    assert shown() == ["a"]
    score(dataset, name)
    assert shown() == []


def test_a_score_without_a_count_is_stale_once_later_outputs_are_published(dataset):
    score(dataset, "dist_1")
    Score.with_hidden.update(outputs=None)
    add_outputs(dataset, "late", ["It weeps."])
    assert not summarise(dataset)[0].stale
    add_outputs(dataset, "b", ["It weeps."], rank=2)
    assert [each.stale for each in summarise(dataset)[0].systems] == [False, True, False]


def test_a_score_of_a_corrected_metric_is_marked(dataset, manager, client_of):
    score(dataset, "rouge_1_input")
    assert not summarise(dataset)[0].outdated
    Metric.with_hidden.update(signature="metric:rouge_1_input|version:1|measure:f1")
    assert "An earlier version" in client_of(manager).get("/p/study/datasets/test/scores/").text


def test_a_crash_shows_nothing_and_a_retry_repeats_nothing(dataset, scored, monkeypatch):
    monkeypatch.setattr(engine, "CHUNK", 2)
    job, working = start_scoring(dataset=dataset, metrics=["chrf_input"]), SentenceChrf.score
    with monkeypatch.context() as patch:
        patch.setattr(SentenceChrf, "score", lambda *given: 1 / 0 if scored else working(*given))
        with pytest.raises(ZeroDivisionError):
            run_job(job)
    assert len(scored) == 2 and not Score.objects.exists()
    retry_job(job=job)
    run_job(job)
    assert len(scored) == 4 and Score.objects.count() == 6


def test_an_undefined_score_is_stored_blank_and_explained(dataset, tmp_path):
    (tmp_path / "norms.csv").write_text("word,concreteness\ntime,1\nrain,5\n")
    options = {"abstractness": {"norms": str(tmp_path / "norms.csv")}}
    with pytest.raises(InputError, match="not one of the project's files"):
        score(dataset, "abstractness_mean", options=options)
    job = score(dataset, "abstractness_mean", options=options, operator=True)
    assert [row[3] for row in stored_table(dataset).tabulate("output")[1]] == [
        5,
        None,
        None,
        5,
        1,
        None,
    ]
    log = [line.text for line in job.log_lines.all()]
    assert "abstractness_mean: 1 left blank, as the output is empty." in log


def test_asking_twice_gives_one_job(dataset):
    first, second = (start_scoring(dataset=dataset, metrics=["chrf_input"]) for _ in range(2))
    assert first == second


def test_a_dataset_without_outputs_is_refused(make_dataset):
    with pytest.raises(InputError, match="no outputs"):
        start_scoring(dataset=make_dataset(), metrics=["chrf_input"])


def test_the_reasons_for_blank_scores_are_in_the_reader_s_language(
    make_dataset, manager, client_of
):
    items = [ItemRecord("1", "It rains.", "It pours."), ItemRecord("2", "He left.")]
    dataset = make_dataset(items, {"a": ["It pours.", "He fled."]})
    score(dataset, "chrf")
    client, page = client_of(manager), "/p/study/datasets/test/scores/"
    assert "the item has no reference" in client.get(page).text
    assert "该条目没有参考文本" in client.get(page, headers={"Accept-Language": "zh-hans"}).text
    with translation.override("zh-hans"):
        assert translated(unread_language("th", ["en"], "input")).startswith("输入的语言是泰语，")
        assert translated(EMPTY_OUTPUT.reason) == "输出为空"


def test_a_mean_that_was_stale_in_a_bundle_is_stale_in_its_repeat(dataset, make_round, cli):
    score(dataset, "chrf_input")
    add_outputs(dataset, "b", ["Time runs."], rank=2)
    simulate_annotators(round=make_round(dataset=dataset, outputs_per_item=2), count=3)
    cli("export", "bundle", "study/pilot", "--output", "study.zip")
    cli("import", "bundle", "study/again", "study.zip")
    again = Dataset.objects.get(name="again")
    assert {s.system: s.stale for s in summarise(again)[0].systems} == {"a": False, "b": True}
    score(again, "chrf_input")
    assert not summarise(again)[0].stale
