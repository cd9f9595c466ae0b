"""Importing judgments that were collected elsewhere."""

import io
import json
from collections import Counter

import pytest
from django.db.models import F

from annotation.rounds.exclusions import exclude_annotator
from annotation.rounds.exports import judgments_table
from annotation.rounds.models import Annotator, Judgment, Round, Task, Unit
from annotation.rounds.simulation import simulate_annotators
from metaphorum.corpora.bulk import CHUNK
from metaphorum.errors import InputError
from metaphorum.operations.erasure import annotator_called, erase_annotator
from metaphorum.projects.creation import create_project
from metaphorum.tables import WRITE_FORMATS, ItemRecord, write_table

LONG = "item,system,rater,score\n1,a,ann,3\n1,a,bo,4\n1,b,ann,1\n1,b,bo,2\n"


def rows_of(round=None, **options):
    header, rows = judgments_table(round or Round.objects.get(), **options)
    return [dict(zip(header, row, strict=True)) for row in rows]


def answers(round=None):
    names = ("item", "system", "criterion", "value")
    return sorted(tuple(row[name] for name in names) for row in rows_of(round))


def exported(round, format="csv", **options):
    stream = io.BytesIO()
    write_table(stream, *judgments_table(round, **options), format, bom=True)
    return stream.getvalue()


@pytest.mark.parametrize("name", ["mturk-qa-fluency", "mturk-metaphor-novelty"])
def test_mturk_batches_are_stored_with_their_expected_counts(bring, shared_data, name):
    folder = shared_data / "judgments" / name
    expected = json.loads((folder / "expected.json").read_text())
    counts = bring("judgments", folder / expected["file"]).reading.counts
    assert [counts[key] for key in ("assignments", "hits", "workers", "work_seconds")] == [
        expected[key] for key in ("assignments", "hits", "workers", "sum_work_time_seconds")
    ]
    assert counts["rejected_assignments"] == expected["status"].get("Rejected", 0)
    stored = Counter(row["value"] for row in rows_of())
    assert stored.total() + counts["rejected_judgments"] == sum(expected["answer_values"].values())
    if name == "mturk-qa-fluency":
        assert (stored, Annotator.objects.count()) == (expected["answer_values"], 13)
    else:
        assert stored.total() == 20 * expected["status"]["Approved"]
    assert bring("judgments", folder / expected["file"]).added == 0


def test_an_imported_round_gets_the_same_report_as_its_file(
    bring, shared_data, manager, api_of, client_of
):
    bring("judgments", shared_data / "judgments/reprohum-definitions/long.csv")
    report = api_of(manager).get("/api/v1/projects/study/rounds/test/report/").json()
    (criterion,) = report["criteria"].values()
    assert (criterion["judgments"], criterion["alpha"]["level"]) == (1920, "ordinal")
    assert criterion["alpha"]["value"] == pytest.approx(0.549, abs=5e-4)
    for page in ("", "results/", "annotators/", "protocol/", "export/"):
        assert client_of(manager).get(f"/p/study/rounds/test/{page}").status_code == 200


@pytest.mark.parametrize("format", WRITE_FORMATS)
def test_a_rounds_export_imports_back_to_the_same_rows(bring, make_round, format):
    outputs = {"a": ["=Same\ttext", 'Own "a"\n2'], "b": ["=Same\ttext", "007"]}
    questions = [
        {"name": "fit", "type": "choice", "prompt": "Fit?", "options": ["yes", "NA"]},
        {"name": "grade", "type": "scale", "prompt": "How?", "min": 1, "max": 4},
        {"name": "feel", "type": "slider", "prompt": "Feel?", "min": 0, "max": 100},
    ]
    round = make_round(["月亮 🌙", "null"], outputs, questions=questions, annotators_per_unit=3)
    first, *_ = simulate_annotators(round=round, count=3)
    exclude_annotator(round=round, pseudonym=first.annotator.pseudonym, reason="Too fast")
    elsewhere = create_project(name="elsewhere")
    for everything in (False, True):
        content, name = exported(round, format, everything=everything), f"copy{everything:d}"
        into = elsewhere if everything else round.project
        bring("judgments", content, name, file=f"export.{format}", into=into)
        copy = Round.objects.get(name=name)
        rows = rows_of(round, everything=everything)
        for row in rows:
            del row["interim"]  # That is about the round's plan, and an import has none.
        assert sorted(map(repr, rows_of(copy, everything=True))) == sorted(map(repr, rows))
        assert (copy.simulated, Unit.objects.of(copy).count()) == (True, 3)
        again = bring("judgments", content, name, file=f"export.{format}", into=copy.project)
        assert again.added == 0


def test_names_are_kept_apart_from_what_was_said(bring):
    bring("judgments", LONG)
    assert {row["annotator"] for row in rows_of()}.isdisjoint({"ann", "bo"})
    names = Annotator.objects.values_list("identities__external_id", flat=True)
    assert sorted(names) == ["ann", "bo"]


def test_each_annotators_own_sheet_joins_the_same_units(bring):
    bring("judgments", "text,fluency\nOne,3\nTwo,4\n", annotator=["ann"])
    bring("judgments", "text,fluency\nTwo,2\nThree,5\nOne,1\n", annotator=["bo"])
    said = sorted((row["input"], row["value"]) for row in rows_of())
    assert said == [("One", "1"), ("One", "3"), ("Three", "5"), ("Two", "2"), ("Two", "4")]
    assert sorted(Task.objects.values_list("done", flat=True)) == [1, 2, 2]
    assert not Task.objects.exclude(quota=F("done")).exists()
    (question,) = Round.objects.get().protocol.questions
    assert (question.name, question.min, question.max) == ("fluency", 1, 5)


def test_a_further_criterion_joins_the_answers_already_there(bring):
    bring("judgments", LONG, criterion=["fluency"])
    assert bring("judgments", LONG, criterion=["adequacy"]).added == 4
    assert Counter(row["criterion"] for row in rows_of()) == {"fluency": 4, "adequacy": 4}
    assert Annotator.objects.count() == 2


def test_a_changed_answer_is_refused_and_nothing_is_added(bring):
    bring("judgments", LONG)
    before = answers()
    with pytest.raises(InputError, match="“ann” answered “label” for item “1” with “3”"):
        bring("judgments", "item,system,rater,score\n2,a,cy,1\n1,a,ann,2\n")
    assert (answers(), Annotator.objects.count()) == (before, 2)


def test_a_failure_while_writing_leaves_no_round_and_no_annotator(bring):
    def fail(done):
        assert Judgment.objects.exists()
        raise OSError("The disk is full")

    rows = "".join(f"{n},ann,{n % 5}\n" for n in range(3 * CHUNK))
    with pytest.raises(OSError):
        bring("judgments", f"item,rater,score\n{rows}", progress=fail)
    assert not any(model.objects.exists() for model in (Round, Unit, Judgment, Annotator))


def test_an_erased_annotators_answers_are_not_stored_again(bring, project):
    bring("judgments", LONG)
    erase_annotator(annotator=annotator_called(project, "ann"))
    with pytest.raises(InputError, match=r"“ann”.*erased"):
        bring("judgments", LONG)
    assert len(answers()) == 4


def test_an_exclusion_outlasts_a_repeated_import(bring):
    bring("judgments", LONG)
    round = Round.objects.get()
    exclude_annotator(round=round, pseudonym="A002", reason="Random")
    assert bring("judgments", LONG + "2,a,ann,1\n").added == 1
    assert [row["value"] for row in rows_of()] == ["4", "2"]


def test_a_dataset_gives_its_texts_and_must_have_the_items(bring, make_dataset):
    make_dataset(1, ["a", "b"], name="texts")
    with pytest.raises(InputError, match="no item “2”"):
        bring("judgments", LONG + "2,a,ann,1\n", dataset="texts")
    bring("judgments", LONG, dataset="texts")
    assert {(row["system"], row["output"]) for row in rows_of()} == {
        *(("a", "Version 1 of sentence 1."), ("b", "Version 2 of sentence 1."))
    }


def test_options_set_the_questions(bring):
    bring("judgments", LONG, scale="0-6", level=["interval"])
    (question,) = Round.objects.get().protocol.questions
    assert (question.min, question.max, question.level) == (0, 6, "interval")
    with pytest.raises(InputError, match="do not fit a scale"):
        bring("judgments", "item,rater,score\n1,a,good\n1,b,bad\n", "words", type=["scale"])


def test_a_further_file_keeps_to_the_scale_that_was_given(bring):
    bring("judgments", LONG, scale="1-7", level=["interval"])
    with pytest.raises(InputError, match="“77”"):
        bring("judgments", "item,system,rater,score\n2,a,ann,77\n")
    with pytest.raises(InputError, match="“good”"):
        bring("judgments", "item,system,rater,score\n2,a,ann,good\n")
    (question,) = Round.objects.get().protocol.questions
    assert (question.min, question.max, question.level) == (1, 7, "interval")


def test_a_round_that_collects_its_own_takes_no_import(bring, make_round):
    make_round(name="test")
    with pytest.raises(InputError, match="collects its own"):
        bring("judgments", LONG)


@pytest.mark.parametrize("options", [{}, {"dataset": "texts"}])
def test_repeats_in_a_file_with_no_keys_all_stay(bring, make_dataset, options):
    make_dataset(["One", "Two"], ["a"], name="texts")
    content = "input,system,rater,score\nTwo,a,ann,1\nOne,a,ann,2\nTwo,a,ann,3\n"
    added = [bring("judgments", content, repeats="separate", **options).added for _ in range(2)]
    assert (added, sorted(row["value"] for row in rows_of())) == ([3, 0], ["1", "2", "3"])


def test_comments_are_free_text_and_not_categories(bring):
    bring("judgments", "item,rater,value\n" + "".join(f"{n},a,Remark {n}\n" for n in range(30)))
    assert Round.objects.get().protocol.questions[0].type == "text"


def test_sheets_imported_one_by_one_add_up_to_the_annotators_per_unit(bring):
    for name in ("ann", "bo", "cy"):
        bring("judgments", "item,score\n1,3\n2,4\n", annotator=[name])
    assert Round.objects.get().protocol.annotators_per_unit == 3


def test_a_sheet_of_answers_alone_is_refused_if_a_gap_has_shifted_its_rows(bring, make_dataset):
    bring("judgments", "score\n1\n2\n3\n", annotator=["ann"])
    with pytest.raises(InputError, match="end at item 2 of 3"):
        bring("judgments", "score\n1\n\n3\n", annotator=["bo"])
    assert bring("judgments", "score\n1\n3\n3\n", annotator=["bo"]).added == 3
    make_dataset(3)
    with pytest.raises(InputError, match="end at item 2 of 3"):
        bring("judgments", "score\n1\n\n3\n", "tied", annotator=["bo"], dataset="test")


def test_answers_that_cannot_be_options_are_not_stored_as_a_choice(bring):
    content = 'item,rater,label\n1,ann,"yes "\n1,bo,no\n'
    with pytest.raises(InputError, match="do not fit a choice: “yes ”"):
        bring("judgments", content, type=["choice"], values_as_text=True)


def answers_by_item(name="test"):
    judgments = Judgment.objects.filter(assignment__task__round__name=name).order_by("id")
    return list(judgments.values_list("assignment__task__unit__item_key", "value"))


@pytest.mark.parametrize("keys", [("3", "1", "2"), ("0", "1", "2"), ("a", "b", "c")])
def test_a_sheet_of_answers_alone_follows_the_order_of_the_items(bring, make_dataset, keys):
    expected = list(zip(keys, "123", strict=True))
    make_dataset([ItemRecord(key, f"Text {key}.") for key in keys])
    bring("judgments", "score\n1\n2\n3\n", "tied", annotator=["bo"], dataset="test")
    assert answers_by_item("tied") == expected
    bring("judgments", "item,rater,score\n" + "".join(f"{k},ann,{v}\n" for k, v in expected))
    bring("judgments", "score\n1\n2\n3\n", annotator=["bo"])
    assert sorted(answers_by_item()) == sorted(expected * 2)


def test_texts_with_no_keys_find_a_datasets_items_however_they_were_tokenised(bring, make_dataset):
    make_dataset(["It rains .", "It rains !", "Sun ."])
    sheet = "text,score\nSun.,1\nIt rains.,2\nIt rains !,3\n"
    with pytest.raises(InputError, match=r"match no item of the dataset: “Snow\.”"):
        bring("judgments", sheet + "Snow.,3\n", annotator=["ann"], dataset="test")
    bring("judgments", sheet, annotator=["ann"], dataset="test")
    assert answers_by_item() == [("3", "1"), ("1", "2"), ("2", "3")]


def test_a_further_sheet_names_the_texts_that_became_new_items(bring):
    bring("judgments", "text,score\nIt's wet.,1\nSun.,2\n", annotator=["ann"])
    imported = bring("judgments", "text,score\nSun.,2\nIts wet.,1\n", annotator=["bo"])
    assert any("further items: “Its wet.”" in note for note in imported.reading.notes)


def test_a_row_with_no_text_is_not_given_to_another_rows_item(bring):
    bring("judgments", "text,score\nRain.,1\nSun.,2\n", annotator=["ann"])
    with pytest.raises(InputError, match="item 2 has neither a key nor a text"):
        bring("judgments", "text,score\nSun.,2\n,1\n", annotator=["bo"])


def test_the_api_lists_the_readings_of_a_table(project, manager, api_of):
    api, url = api_of(manager), f"/api/v1/projects/{project.name}/rounds/r/import/judgments/"
    table = {"rows": [{"id": "x", "Ann": 1, "Bo": 2}]}
    refusal = api.post(url, table, format="json")
    options = refusal.json()["readings"][0]["options"]
    assert (refusal.status_code, options) == (400, {"rows_are": "items"})
    assert api.post(url, table | options, format="json").json()["added"] == 2


def test_an_unknown_route_of_the_api_answers_in_json(client, db):
    for send in (client.get, client.post):
        response = send("/api/v1/nothing/")
        assert (response.status_code, list(response.json())) == (404, ["detail"])
    assert client.get("/nothing/")["Content-Type"].startswith("text/html")
