"""Correcting and removing texts, in a dataset and in the rounds that rest on it."""

import io
import json
import re
from collections import Counter
from contextlib import contextmanager
from itertools import product

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from playwright.sync_api import expect

from annotation.bundles.exporting import export_bundle
from annotation.bundles.verifying import verify_bundle
from annotation.judges.verdicts import Observation, verdicts_of
from annotation.reports.loading import study_of_round
from annotation.rounds import amendments
from annotation.rounds.adaptive.pairs import spare_pairs
from annotation.rounds.comparisons import Vote, votes
from annotation.rounds.corrections import Rounds
from annotation.rounds.engine.reservations import reserve
from annotation.rounds.exports import best_worst_table, judgments_table, preferences_table
from annotation.rounds.labels import override_label
from annotation.rounds.lifecycle import close_round
from annotation.rounds.models import (
    Assignment,
    DocumentVersion,
    Pairing,
    Round,
    SampledOutput,
    Task,
    Unit,
)
from annotation.rounds.observations import members_by_lineup
from annotation.rounds.progress import round_status
from annotation.rounds.review import choice_labels
from annotation.rounds.simulation import simulate_annotators
from annotation.stats.options import ReportOptions
from metaphorum.corpora.corrections import Correction, Edit, OutputEdit, correct_texts
from metaphorum.corpora.exports import items_table, outputs_table, scores_table
from metaphorum.corpora.models import Dataset, Item, Output, Score, System
from metaphorum.errors import AmbiguousError, InputError
from metaphorum.jobs.models import Job
from metaphorum.tables import ItemRecord, write_table
from tests.bundles.claims import Record, check
from tests.bundles.test_statements import write_up
from tests.corpora.test_uploads import press
from tests.engine.driving import Person, check_books, check_complete, people, state_of
from tests.lineups.rounds import BETTER, ENDS, FLUENCY, RANKING

LABEL = {"name": "label", "type": "choice", "prompt": "Is it?", "options": ["yes", "no"]}
OUTPUTS = "item,system,input,output\n1,a,One,Uno\n1,b,One,Uno\n2,a,Two,Dos\n2,b,Two,Deux\n"


def rows(table):
    header, found = table
    return [dict(zip(header, row, strict=True)) for row in found]


def fix(round, *edits, **more):
    done = correct_texts(dataset=round.dataset, edits=edits, reason="A typo.", **more)
    round.refresh_from_db()
    return done


def texts(offers):
    return sorted(offer.stimulus.text for offer in offers)


@pytest.fixture
def dataset(bring):
    bring("outputs", OUTPUTS)
    return Dataset.objects.get()


def test_a_corrected_output_loses_its_scores_and_marks_and_is_said_to_be_edited(bring):
    marked = "item,system,input,output,cut,refused\n1,a,One,Un,true,true\n2,a,Two,Do,true,true\n"
    bring("outputs", marked)
    bring("scores", "item,system,bleu\n1,a,0.1\n2,a,0.2\n")
    dataset, system = Dataset.objects.get(), System.objects.get()
    score = Score.objects.first()
    Score.objects.create(metric=score.metric, batch=score.batch, system=system, value=9)
    with pytest.raises(InputError, match="--replace"):
        bring("outputs", marked.replace("Un,", "Uno,"))
    done = bring("outputs", marked.replace("Un,", "Uno,"), replace=True)
    assert (done.correction.corrected, done.unchanged, done.added) == (1, 1, 0)
    stored = [(r["output"], r["cut"], r["refused"]) for r in rows(outputs_table(dataset))]
    assert stored == [("Uno", False, False), ("Do", True, True)]
    assert list(Score.objects.values_list("value", flat=True)) == [0.2]
    assert System.objects.get().provenance["edited_outputs"] == 1


def test_a_file_corrects_inputs_and_removes_only_when_asked(dataset, bring):
    bring("outputs", "item,system,input,output\n1,a,Won,Uno\n1,b,One,Uno\n", replace=True)
    assert (Item.objects.first().text, Output.objects.count()) == ("Won", 4)
    bring("outputs", "item,system,output\n1,a,Uno\n", replace=True, remove_missing=True)
    assert [r["output"] for r in rows(outputs_table(dataset))] == ["Uno", "Uno", "Deux"]
    bring("items", "item,text,label,topic\n1,One,x,sea\n", replace=True, remove_missing=True)
    bring("items", "item,text,topic\n1,One,\n", replace=True)
    assert rows(items_table(dataset)) == [
        {"item": "1", "text": "One", "reference": "", "label": "x"}
    ]
    assert Dataset.objects.get().provenance == {"edited_items": ["1"], "removed_items": ["2"]}


@pytest.mark.parametrize(
    ("kind", "text", "options", "cause"),
    [
        ("items", "text\nTwo\n", {}, "has no keys"),
        ("outputs", "system,input,output\na,Won,Uno\n", {}, "has no keys"),
        ("outputs", "item,system,input,output\n1,a,Won,Uno\n1,b,Wan,Uno\n", {}, "in two ways"),
        ("items", "item,text\n1,Won\n", {"name": "tset"}, "no dataset"),
        ("items", "item,text\n1,One\n", {"replace": False, "remove_missing": True}, "together"),
    ],
)
def test_a_doubtful_file_corrects_nothing(dataset, bring, kind, text, options, cause):
    before = rows(outputs_table(dataset))
    with pytest.raises(InputError, match=cause):
        bring(kind, text, **{"replace": True} | options)
    assert rows(outputs_table(dataset)) == before


def test_only_the_changed_text_is_rated_again_and_a_shared_unit_stays(dataset, make_round):
    round = make_round(dataset=dataset, annotators_per_unit=1)
    person = Person(round)
    person.work(value=1)
    edits = Edit("1", "a", text="Eins"), Edit("2", "a", text="Zwei")
    planned = fix(round, *edits, preview=True)
    assert not round.amendments.exists() and not Output.objects.filter(edited=True).exists()
    assert fix(round, *edits) == planned
    assert "withdrawn: 1" in planned.effects[0] and "to rate: 2" in planned.effects[0]
    assert texts(person.work(value=4)) == ["Eins", "Zwei"]
    every = rows(judgments_table(round, everything=True))
    assert sorted((r["system"], r["output"], r["value"], r["status"]) for r in every) == [
        ("a", "Dos", "1", "relabelled"),
        ("a", "Eins", "4", "counted"),
        ("a", "Zwei", "4", "counted"),
        ("b", "Deux", "1", "counted"),
        ("b", "Uno", "1", "counted"),
    ]
    assert list(round.amendments.values_list("kind", "reason")) == [("correction", "A typo.")]
    check_complete(round)


def test_an_answer_that_was_on_a_screen_is_kept_and_never_counts(make_round):
    round = make_round(["Teh cat."], annotators_per_unit=1)
    person = Person(round)
    offer = person.look()
    fix(round, Edit("1", text="The cat."))
    person.send(offer, 1)
    assert state_of(offer) == "surplus"
    assert texts(person.work(value=4)) == ["The cat."]
    assert [row["value"] for row in rows(judgments_table(round))] == ["4"]
    check_complete(round)


def test_work_that_was_begun_on_an_old_text_does_not_come_back(make_round, client_of, manager):
    round = make_round(["Teh cat."], questions=[LABEL], annotators_per_unit=4)
    voter, late, flagging, idle = people(round, 4)
    voter.work(value="yes")
    override_label(round=round, unit_key="u1", question=LABEL["name"], value="yes")
    late.send(late.look(), action="later")
    on_screen, _leased = flagging.look(), idle.look()
    fix(round, Edit("1", text="The cat."))
    flagging.send(on_screen, action="flag", note="A typo.")
    for person in (voter, late, flagging, idle):
        assert texts(person.work(value="no")) == ["The cat."]
    assert [(each.votes, each.override) for each in choice_labels(round)] == [(("no",) * 4, None)]
    assert "A typo." in client_of(manager).get(f"{round.get_absolute_url()}review/?show=flags").text
    check_complete(round)


def test_an_adaptive_label_is_settled_by_the_new_text_s_votes_alone(make_round):
    adaptive = {"rule": "majority", "full_count_share": 0.01}
    round = make_round(4, questions=[LABEL], annotators_per_unit=5, adaptive=adaptive)
    crowd = people(round, 5)
    for person in crowd:
        person.work(value="yes")
    fix(round, Edit("1", text="Anew."))
    for person, value in zip(crowd, ["no", "yes", "no", "yes", "no"], strict=True):
        assert texts(person.work(value=value)) == ["Anew."]
    assert sorted(each.voted for each in choice_labels(round)) == ["no", "yes", "yes", "yes"]
    check_books(round)


def test_adaptive_pairs_follow_a_correction(make_round):
    settings = lineups("pairs", BETTER, adaptive=True)
    round = make_round(3, ["a", "b", "c"], annotators_per_unit=1, **settings)
    spare_pairs(round, {("a", "b")})
    person = Person(round)
    person.work(value=1)
    # The pair of a and c joins the line-up of a and b, which had been left out.
    fix(round, Edit("1", "c", text="Version 2 of sentence 1."), Edit("2", "a", text="Anew."))
    assert len(person.work(value=1)) == 3
    met = Counter((vote.item, *sorted(vote[3:5])) for vote in votes(round))
    assert set(met.values()) == {1}
    assert set(met) == {("2", "a", "b"), *product("123", "ab", "c")}
    check_books(round)
    check_in_line_with_the_dataset(round)


@pytest.mark.parametrize("format", ["csv", "xlsx", "jsonl"])
def test_an_export_that_is_brought_back_corrects_nothing(make_dataset, bring, format):
    odd = ["=1+1", "007", " Padded. ", "Two\r\nlines", "NA", "'Quoted", "-1", "e\u0301\t.", "1.50"]
    dataset = make_dataset(odd, {"a": odd[::-1], "b": ["", *odd[1:]]})
    for kind, table in (("items", items_table), ("outputs", outputs_table)):
        write_table(file := io.BytesIO(), *table(dataset), format)
        options = {"file": f"export.{format}", "replace": True, "remove_missing": True}
        done = bring(kind, file.getvalue(), **options)
        assert (done.added, done.correction.changes) == (0, [])


def test_accents_and_line_ends_that_saving_rewrote_correct_nothing(make_dataset, bring):
    stored, saved = "Café\nnoir", '"Cafe\u0301\r\nnoir"'
    make_dataset([ItemRecord("1", stored, stored, fields={"topic": stored})], {"a": [stored]})
    for kind, table in (
        ("items", f"item,text,reference,topic\n1,{saved},{saved},{saved}\n"),
        ("outputs", f"item,system,input,reference,output\n1,a,{saved},{saved},{saved}\n"),
    ):
        done = bring(kind, table, replace=True)
        assert (done.unchanged, done.correction.changes) == (1, [])


def test_a_correction_waits_for_marketplaces_and_jobs_and_leaves_a_round_something(
    dataset, make_round, project
):
    round = make_round(dataset=dataset)
    with pytest.raises(InputError, match="nothing to judge"):
        fix(round, Edit("1", remove=True), Edit("2", remove=True))
    reserve(round=round, task_ids=[Task.objects.get(unit__output="Dos").pk], places=1)
    with pytest.raises(InputError, match="marketplace"):
        fix(round, Edit("2", "a", text="Zwei"))
    Job.objects.create(project=project, status="running", params={"dataset": dataset.pk})
    with pytest.raises(InputError, match="A job"):
        fix(round, Edit("2", "b", text="Zwei"))
    assert not Output.objects.filter(text="Zwei").exists()


def in_documents(count=6):
    return [
        ItemRecord(str(n), f"Sentence {n}.", fields={"document": "xy"[n > 3]})
        for n in range(1, count + 1)
    ]


def lineups(design, *questions, **more):
    return {"lineup": {"design": design, **more}, "questions": list(questions)}


DESIGNS = {
    "ratings": (6, {"sample_items": 6}),
    "documents": (in_documents(), {}),
    "pairs": (6, lineups("pairs", BETTER)),
    "some pairs": (6, lineups("pairs", BETTER, pairs_per_item=3)),
    "pairs in documents": (in_documents(), lineups("baseline", BETTER)),
    "all": (6, lineups("all", RANKING, FLUENCY)),
    "blocks": (6, lineups("blocks", RANKING, size=3)),
}


def check_in_line_with_the_dataset(round):
    stored = Output.objects.filter(system__dataset=round.dataset)
    sampled = list(SampledOutput.objects.of(round).select_related("unit__item", "output"))
    assert sorted(each.output_id for each in sampled) == sorted(stored.values_list("id", flat=True))
    for each in sampled:
        assert (each.unit.input, each.unit.output) == (each.unit.item.text, each.output.text)
    units = {unit.pk: unit for unit in Unit.objects.of(round)}
    members = members_by_lineup(round)
    for id, own in members.items():
        assert units[id].outputs == [units[member].output for member in own]
        assert len(own) <= round.protocol.lineup.most_shown(round.protocol)
    wrote = {(each.system, each.unit_id) for each in sampled}
    for pair in Pairing.objects.of(round):
        assert {(pair.system_a, pair.unit_a_id), (pair.system_b, pair.unit_b_id)} <= wrote
        assert {pair.unit_a_id, pair.unit_b_id} <= {*members.get(pair.lineup_id, [pair.unit_a_id])}
    inputs = dict(Item.objects.filter(dataset=round.dataset).values_list("key", "text"))
    for version in DocumentVersion.objects.of(round):
        assert all(inputs[key] == input for key, input, _output in version.segments)
    counted = Assignment.objects.filter(state="counted").values_list("task__unit", flat=True)
    assert set(counted) <= units.keys()


@pytest.mark.parametrize("design", DESIGNS)
def test_every_design_follows_corrections_removals_and_late_outputs(make_round, bring, design):
    items, settings = DESIGNS[design]
    systems = {name: [f"By {name} {n}." for n in range(1, 7)] for name in "abc"}
    systems["d"] = ["By a 1.", *(f"By d {n}." for n in range(2, 6))]
    round = make_round(items, systems, annotators_per_unit=1, **settings)
    simulate_annotators(round=round, count=1)
    paid, met = Assignment.objects.count(), Counter(v[:1] + v[3:5] for v in votes(round))
    # One leaves a shared text, and one joins another's.
    fix(round, Edit("1", "a", text="By a anew."), Edit("2", "b", text="By c 2."))
    simulate_annotators(round=round, count=1)
    if design != "blocks":
        now = {(v.item, *sorted(v[3:5])) for v in votes(round)}
        assert now == {(item, *sorted(pair)) for item, *pair in met}
    untouched = Assignment.objects.filter(task__unit__item_key__in="456", task__wave=1)
    assert {each.state for each in untouched} == {"counted"}
    fix(round, Edit("3", remove=True), Edit("4", text="Four."), Edit("5", "c", remove=True))
    bring("outputs", "item,system,output\n6,d,By d 6.\n", "pilot")
    amendments.add_late_outputs(round=round, reason="It was late.")
    simulate_annotators(round=round, count=1)
    check_complete(round)
    check_in_line_with_the_dataset(round)
    status = round_status(round)
    assert status["complete_units"] == status["units"]
    tables = [preferences_table if round.protocol.lineup else judgments_table]
    if design == "all":
        tables.append(judgments_table)
    for table in tables:
        history = {row["status"] for row in rows(table(round, everything=True))}
        assert history == {"counted", "relabelled"}
    assert Assignment.objects.filter(task__wave=1).count() == paid
    study = study_of_round(round)
    assert "3" not in {*study.judgments["item"], *study.preferences["item"]}
    if design in ("ratings", "pairs"):
        report, methods, _sheet = write_up(round)
        check(methods, Record(round, report))
        assert "corrected or removed texts twice" in methods and "We edited 2 outputs" in methods
        export_bundle(bundle := io.BytesIO(), round=round, options=ReportOptions(resamples=100))
        verified = verify_bundle(io.BytesIO(bundle.getvalue()))
        kinds = [each["kind"] for each in verified.report["amendments"]]
        assert kinds == ["correction", "correction", "outputs"]
        assert json.loads(verified.bundle.files["systems.json"])["a"]["edited_outputs"] == 1


def test_a_segment_is_rated_again_with_its_own_version_of_the_document(make_round):
    round = make_round(in_documents(), ["a", "b"], annotators_per_unit=1)
    person = Person(round)
    person.work()
    fix(round, Edit("2", "a", text="Anew."))
    again = [offer.stimulus for offer in person.work()]
    assert [shown.text for shown in again] == [
        *("Version 1 of sentence 1.", "Anew.", "Version 1 of sentence 3."),
    ]
    assert again[0].surroundings.after[0] == ("Sentence 2.", "Anew.")


def test_line_ups_of_items_take_the_corrected_one_and_close_up_on_a_removal(make_round):
    round = make_round(8, annotators_per_unit=1, **lineups("blocks", ENDS, appearances=2))
    simulate_annotators(round=round, count=1)
    fix(round, Edit("1", text="Anew."), Edit("2", remove=True))
    simulate_annotators(round=round, count=1)
    shown = Counter(text for unit in Unit.objects.asked(round) for text in unit.outputs)
    assert shown == {item.text: 2 for item in Item.objects.all()}
    assert "relabelled" in {row["status"] for row in rows(best_worst_table(round, everything=True))}
    assert set(study_of_round(round).best_worst["item"]) == set("1345678")
    check_complete(round)


def test_late_outputs_are_named_on_the_overview_and_displace_none(
    make_round, bring, client_of, manager, cli
):
    round = make_round(3, {"a": ["A1", "A2"], "b": ["B1"]}, annotators_per_unit=1)
    person, client = Person(round), client_of(manager)
    person.work()
    assert 'id="lacking"' not in client.get(round.get_absolute_url()).text
    done = bring("outputs", "item,system,rank,output\n2,b,1,B2\n2,a,2,Other\n3,a,1,A3\n", "pilot")
    assert "late outputs: 1. Further items: 1" in done.correction.effects[0]
    assert "asked to rate: 1." in client.get(round.get_absolute_url()).text
    cli("round", "add-outputs", "study/pilot", "--reason", "Late.")
    cli("round", "add-items", "study/pilot", "--reason", "Late.")
    assert texts(person.work()) == ["A3", "B2"]
    assert 'id="lacking"' not in client.get(round.get_absolute_url()).text
    assert (
        "every output"
        in cli("round", "add-outputs", "study/pilot", "--reason", "?", ok=False).stderr
    )


def test_a_round_that_is_over_keeps_its_texts_scores_and_results(dataset, make_round, bring):
    bring("scores", "item,system,bleu\n1,a,0.1\n2,a,0.2\n2,b,0.3\n")
    round = make_round(dataset=dataset, annotators_per_unit=1)
    Person(round).work()
    close_round(round=round)
    bring("judgments", "item,system,annotator,value\n2,a,x,1\n2,b,x,2\n", "old", dataset="test")

    def bundles():
        for each in Round.objects.all():
            export_bundle(stream := io.BytesIO(), round=each, options=ReportOptions(resamples=100))
            yield verify_bundle(io.BytesIO(stream.getvalue())).bundle.files

    before = list(bundles())
    done = fix(round, Edit("1", "a", text="Eins"), Edit("2", remove=True))
    assert sum("test-as-judged" in effect for effect in done.effects) == 2
    assert list(bundles()) == before
    assert (len(rows(scores_table(round.dataset))), rows(scores_table(dataset))) == (3, [])


def test_a_round_that_is_cut_short_on_its_way_to_the_copy_goes_back(dataset, make_round):
    round = make_round(dataset=dataset)
    close_round(round=round)

    @contextmanager
    def cancelled_midway():
        if Unit.objects.exclude(item__dataset=dataset).exists():
            raise KeyboardInterrupt
        yield

    correction = Correction(outputs={0: OutputEdit(0, "1", "a", 1, "Uno", "Eins")})
    with pytest.raises(KeyboardInterrupt):
        Rounds(dataset, correction).prepare(cancelled_midway)
    assert Round.objects.get().dataset == dataset
    assert not Unit.objects.exclude(item__dataset=dataset).exists()


def test_verdicts_on_an_old_text_go_and_those_of_its_twin_stay(dataset, make_round, bring):
    rated = make_round(dataset=dataset)
    paired = make_round(dataset=dataset, name="pairs", **lineups("pairs", BETTER))
    bring("verdicts", "item,system,judge,score\n1,a,m,1\n1,b,m,1\n2,a,m,2\n2,b,m,3\n", "pilot")
    bring("verdicts", "item,annotator,system_a,system_b,winner\n2,m,a,b,a\n", "pairs")
    assert any(isinstance(each, Vote) for each in verdicts_of(paired))
    fix(rated, Edit("1", "a", text="Eins"), Edit("2", "b", text="Zwei"))
    left = {(o.item, o.system) for o in verdicts_of(rated) if isinstance(o, Observation)}
    assert (left, list(verdicts_of(paired))) == ({("1", "b"), ("2", "a")}, [])
    assert rated.judges.get().summary["verdicts"] == 2


def test_commands_and_the_api_correct_and_preview(
    dataset, make_round, cli, tmp_path, api_of, manager
):
    round = make_round(dataset=dataset)
    (tmp_path / "new.csv").write_text(OUTPUTS.replace("Dos", "Zwei"))
    shown = cli("import", "outputs", "study/test", "new.csv", "--replace", "--preview")
    assert "“Dos” → “Zwei”" in shown.stdout and not round.amendments.exists()
    cli("import", "outputs", "study/test", "new.csv", "--replace")
    cli("correct", "study/test", "1", "--field", "topic=sea", "--label", "x")
    api, url = api_of(manager), "/api/v1/projects/study/datasets/test/corrections/"
    edit = {"item": "2", "sytem": "b", "remove": True}
    assert api.post(url, {"edits": [edit]}, content_type="application/json").status_code == 400
    edits = [{"item": "2", "system": "b", "remove": True}, {"item": "1", "fields": {"topic": ""}}]
    done = api.post(url, {"edits": edits}, content_type="application/json").json()
    assert (done["corrected"], done["removed"], round.amendments.count()) == (1, 1, 3)
    assert [row["output"] for row in rows(outputs_table(dataset))] == ["Uno", "Uno", "Zwei"]
    assert (Item.objects.first().label, Item.objects.first().fields) == ("x", {})
    check_books(round)


@pytest.fixture
def send(project, client_of, manager):
    """Uploads a file, and gives its preview and a function that posts that page's form."""
    client = client_of(manager)

    def upload(name, text, kind="outputs"):
        file = SimpleUploadedFile(name, text.encode())
        page = client.post("/p/study/upload/", {"file": file, "kind": kind}, follow=True)

        def post(page=page, url=page.redirect_chain[-1][0], **data):
            own = {"name": page.context["form"].data["name"], "seal": page.context["seal"]}
            return client.post(url, own | {"action": "import"} | data)

        return page, post

    return upload


def test_two_files_never_merge_unless_the_page_has_said_so(send):
    for name, system in (("实验一.csv", "a"), ("实验二.csv", "b")):
        send(name, f"item,system,input,output\n1,{system},One,Uno\n")[1]()
    assert [each.name for each in Dataset.objects.all()] == ["outputs", "outputs-2"]
    _page, post = send("实验三.csv", "item,system,input,output\n1,c,One,Uno\n")
    warned = post(name="outputs")
    assert "“outputs” exists" in warned.text and System.objects.count() == 2
    post(warned)
    assert System.objects.filter(dataset__name="outputs").count() == 2


@pytest.mark.parametrize(
    ("kind", "text", "name", "cause"),
    [
        ("outputs", "item,system,output\n9,a,Nine\n", "new", "no item “9”"),
        ("outputs", OUTPUTS.replace("Dos", "Zwei"), "test", "use “Correct stored texts”"),
        ("items", "item,text\n1,Won\n", "test", "“Key prefix”"),
        ("items", "text\nOne\n", "名", "cannot be a name"),
        ("scores", "item,system,bleu\n1,z,1\n", "test", "no system “z”"),
        ("judgments", "item,annotator,value\n1,x,1\n", "pilot", "collects its own"),
        ("verdicts", "item,system,judge,score\n9,a,m,1\n", "pilot", "no output"),
    ],
)
def test_a_preview_refuses_what_the_import_would(
    dataset, make_round, send, kind, text, name, cause
):
    make_round(dataset=dataset)
    page = send("file.csv", text, kind)[1](name=name, action="preview").text
    assert cause in page and not re.search(r"\s--[a-z]", page)
    assert Dataset.with_hidden.count() == Round.objects.count() == 1


@pytest.mark.parametrize(
    "judged",
    [
        "item,system,annotator,value\n2,a,x,1\n2,b,x,2\n",
        "item,annotator,system_a,system_b,winner\n2,x,a,b,a\n",
    ],
)
def test_imported_answers_get_their_texts_and_scores_afterwards(bring, cli, judged):
    bring("judgments", judged, "late")
    bring("judgments", judged, "again")
    bring("outputs", OUTPUTS)
    bring("scores", "item,system,bleu\n2,a,0.2\n2,b,0.3\n")
    bring("items", "item,text\n7,Seven\n", "other")
    assert "no item “2”" in cli("round", "link-dataset", "study/late", "other", ok=False).stderr
    cli("round", "link-dataset", "study/late", "test")
    bring("judgments", judged, "again", dataset="test")
    bring("judgments", judged, "early", dataset="test")
    columns = ("item", "input", "output", "outputs", "sources__output")
    early, *others = (list(Unit.objects.of(r).values_list(*columns)) for r in Round.objects.all())
    assert others == [early, early]
    assert list(study_of_round(Round.objects.get(name="late")).scores["bleu"]) == [0.2, 0.3]


def test_the_same_judgments_with_their_texts_fill_them_in(bring):
    bring("judgments", "item,system,annotator,value\n2,a,x,1\n")
    done = bring("judgments", "item,system,annotator,value,input,output\n2,a,x,1,Two,Dos\n")
    assert (done.added, *Unit.objects.values_list("input", "output")) == (0, ("Two", "Dos"))


def test_a_manager_puts_texts_right_in_the_browser(bring, make_round, sign_in, manager):
    arabic, code = "ذهب الولد الى المدرسة صباحا", "\ndef f():\r\n    return 1"
    table = f'item,system,input,output\n1,a,One,{arabic}\n1,b,One,"{code}"\n2,a,Two,यह किताब है\n'
    bring("outputs", table)
    round = make_round(dataset=Dataset.objects.get(), annotators_per_unit=1, detokenise=False)
    Person(round).work()
    page = sign_in(manager)
    page.goto("/p/study/datasets/test/")
    page.get_by_role("link", name="Correct or remove").first.click()
    page.get_by_label("a", exact=True).fill(arabic.replace("الى", "إلى"))
    press(page, "Preview the changes")
    expect(page.locator("#changes ins")).to_have_text(["إلى"])
    page.get_by_label("Reason").fill("A hamza was lost.")
    press(page, "Make these changes")
    expect(page.get_by_text("1 edited")).to_be_visible()

    page.get_by_role("link", name="Upload a corrected file").click()
    corrected = "item,system,output\n2,a,यह किताबें हैं\n".encode()
    file = {"name": "更正.csv", "mimeType": "text/csv", "buffer": corrected}
    page.get_by_label("File").set_input_files(file)
    press(page, "Upload and preview")
    page.get_by_label("Remove what the file lacks").check()
    press(page, "Make these changes")
    # That was not what the page had shown, so it asks again.
    expect(page.locator("#changes")).to_contain_text("Removed")
    assert round.amendments.count() == 1
    press(page, "Make these changes")
    assert sorted(Output.objects.values_list("system__name", "edited")) == [
        ("a", True),
        ("b", False),
    ]
    assert [each.reason for each in round.amendments.all()] == [
        *("A hamza was lost.", "A corrected file was imported."),
    ]


SCORES = "item,system,bleu\n1,a,0.1\n1,b,0.2\n2,a,0.3\n2,b,0.4\n"


@pytest.mark.parametrize(
    ("edit", "kept"),
    [
        (Edit("1", "a", text="Ein"), [0.2, 0.3, 0.4]),
        (Edit("1", "a", remove=True), [0.2, 0.3, 0.4]),
        (Edit("1", text="Single"), [0.3, 0.4]),
        (Edit("1", reference="Eins"), [0.3, 0.4]),
    ],
)
def test_old_scores_do_not_come_back_for_a_corrected_text(dataset, bring, edit, kept):
    bring("scores", SCORES)
    correct_texts(dataset=dataset, edits=[edit, Edit("2", label="No metric reads this")])
    if edit.remove:
        bring("outputs", "item,system,output\n1,a,Ein\n")
    with pytest.raises(AmbiguousError, match=r"may be about the old ones: “1”\.[^$]*--made after"):
        bring("scores", SCORES)
    assert "left out. Items: “1”" in bring("scores", SCORES, made="before").reading.notes[-1]
    assert sorted(Score.objects.values_list("value", flat=True)) == kept
    assert bring("scores", SCORES, made="after").added == 4 - len(kept)
    assert bring("scores", SCORES).unchanged == 4


def test_a_closed_round_s_copy_remembers_what_was_corrected(make_round, dataset, bring):
    correct_texts(dataset=dataset, edits=[Edit("1", text="Single")])
    close_round(round=(round := make_round(systems=["a", "b"], dataset=dataset)))
    fix(round, Edit("2", "a", text="Zwei"))
    with pytest.raises(AmbiguousError, match=r"old ones: “1”\."):
        bring("scores", SCORES, round.dataset.name)


def test_the_upload_page_asks_when_a_file_of_scores_was_made(dataset, client_of, manager):
    correct_texts(dataset=dataset, edits=[Edit("1", "a", text="Ein")])
    client, file = client_of(manager), SimpleUploadedFile("scores.csv", SCORES.encode())
    url = client.post(
        reverse("corpora:upload", args=["study"]), {"kind": "scores", "file": file}
    ).url
    page = client.post(url, {"name": "test", "action": "import"}).text
    assert "may be about the old ones" in page and not Score.objects.exists()
    assert 'value="made=before"' in page
    assert "left out" in client.post(url, {"name": "test", "reading": "made=before"}).text
    client.post(url, {"name": "test", "made": "before", "action": "import"})
    assert Score.objects.count() == 3
