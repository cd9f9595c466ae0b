"""Rounds on documents: drawn whole, asked in order, and shown with their own system's context."""

import io
import re
from collections import Counter
from itertools import groupby

import pytest
from django.urls import reverse

from annotation.bundles.conduct import conduct_of
from annotation.bundles.exporting import account_of, export_bundle
from annotation.bundles.repeating import repeat_study
from annotation.bundles.verifying import verify_bundle
from annotation.bundles.writeup import document_of
from annotation.planning.checks import launch_warnings
from annotation.protocol.stimulus import Surroundings
from annotation.recruiting.screening.hidden import place_hidden_gold
from annotation.reports.loading import study_of_round
from annotation.rounds import amendments
from annotation.rounds.drafting import edit_draft
from annotation.rounds.engine.offers import Offer
from annotation.rounds.engine.places import expire_leases
from annotation.rounds.launching.size import round_size
from annotation.rounds.lifecycle import launch_round
from annotation.rounds.models import DocumentVersion, SampledOutput, Unit
from annotation.rounds.people import invite
from annotation.rounds.simulation import simulate_annotators
from annotation.stats.options import ReportOptions
from annotation.stats.report import build_report
from metaphorum.corpora.writing import writing_to
from metaphorum.tables.records import ItemRecord
from tests.bundles.claims import Record, check
from tests.engine.driving import Person, check_complete, people


def segments(documents="xyz", length=3, field="document", **fields):
    """The documents' segments are interleaved, as in a file that is sorted by something else."""
    return [
        ItemRecord(f"{name}{n}", f"In {name}{n}", fields={field: name, **fields})
        for n in range(1, length + 1)
        for name in documents
    ]


def version(mark, items, **others):
    return [others.get(item.key, f"{mark} {item.key}") for item in items]


def in_view(offer):
    """The outputs of the whole document, as one task shows them."""
    shown, around = offer.stimulus, offer.stimulus.surroundings
    return (*(s[1] for s in around.before), shown.text, *(s[1] for s in around.after))


def runs(offers):
    """Each version in turn, with the numbers of its segments as they were asked."""
    grouped = groupby(offers, in_view)
    return [(texts, [o.stimulus.surroundings.number for o in own]) for texts, own in grouped]


ITEMS = segments()
TWO = {"alder": version("A", ITEMS), "birch": version("B", ITEMS)}


def test_one_version_of_a_document_follows_another_in_order(make_round):
    round = make_round(ITEMS, TWO, sample_items=4, launch=False)
    planned = round_size(round)
    launch_round(round=round)
    assert (planned.items, planned.units) == (6, 12)
    assert planned == round_size(round)
    asked = runs(Person(round).work())
    assert [numbers for _texts, numbers in asked] == [[1, 2, 3]] * 4
    for texts, _numbers in asked:
        assert texts == tuple(f"{texts[0][:-1]}{n}" for n in (1, 2, 3))
    names = [texts[0][2] for texts, _numbers in asked]
    assert names[0] == names[1] != names[2] == names[3]


def test_each_system_comes_first_equally_often(make_round):
    items = segments("abcdefghijkl", 2)
    round = make_round(items, {mark: version(mark, items) for mark in "ABC"})
    firsts = [texts[0][0] for texts, _numbers in runs(Person(round).work())][::3]
    assert Counter(firsts) == dict.fromkeys("ABC", 4)


def test_an_equal_segment_is_shared_only_in_an_equal_document(make_round):
    birch = version("B", ITEMS, x2="A x2", y1="A y1", y2="A y2", y3="A y3")
    round = make_round(ITEMS, TWO | {"birch": birch}, launch=False)
    assert round_size(round).units == 15
    launch_round(round=round)
    written = {"alder": version("A", ITEMS), "birch": birch}
    for offer in Person(round).work():
        for output in SampledOutput.objects.filter(unit=offer.unit_id):
            own = zip(ITEMS, written[output.system], strict=True)
            assert in_view(offer) == tuple(t for i, t in own if i.key[0] == output.item_key[0])
    assert Counter(unit.item_key[0] for unit in Unit.objects.all()) == {"x": 6, "y": 3, "z": 6}


def test_copies_gaps_and_items_from_no_document(make_round):
    items = [ItemRecord("alone", "In no document"), *segments("x")]
    outputs = {"alder": ["Same", "In x1", "A x2"], "birch": ["Same", "B x1"]}
    round = make_round(items, outputs, rate_copies=False)
    offers = {offer.stimulus.text: offer for offer in Person(round).work()}
    assert offers.keys() == {"Same", "A x2", "B x1"}
    assert offers["Same"].stimulus.surroundings is None
    assert in_view(offers["A x2"]) == ("In x1", "A x2", None)
    assert in_view(offers["B x1"]) == ("B x1", None, None)
    assert (round_size(round).units, round_size(round).unrated_copies) == (3, 1)


def test_language_pairs_that_share_a_documents_name_stay_apart(make_round):
    german = [ItemRecord(f"de{i.key}", "Other", fields=i.fields) for i in segments("x", pair="de")]
    items = [*segments("x", pair="he"), *german]
    round = make_round(items, {"alder": version("A", items)}, where={"pair": "he"})
    assert runs(Person(round).work()) == [(("A x1", "A x2", "A x3"), [1, 2, 3])]


def test_added_items_come_as_whole_documents(make_round):
    round = make_round(ITEMS, TWO, sample_items=1)
    amendments.add_items(round=round, count=1, reason="More power.")
    asked = runs(Person(round).work())
    assert [numbers for _texts, numbers in asked] == [[1, 2, 3]] * 4


def test_a_late_system_hides_among_the_versions_and_shares_an_equal_one(make_round, make_dataset):
    items = segments("abcdefghijklmn")
    late = version("C", items, a1="A a1", a2="A a2", a3="A a3", b1="A b1")
    dataset = make_dataset(items, {"A": version("A", items), "B": version("B", items), "C": late})
    round = make_round(dataset=dataset, launch=False)
    edit_draft(round=round, changes={"systems": ["A", "B"]})
    launch_round(round=round)
    with writing_to(round.project, dataset.name) as writer:
        writer.add_items([ItemRecord("c4", "Imported since", fields={"document": "c"})])
    amendments.add_system(round=round, system="C", reason="Came late.")
    assert SampledOutput.objects.filter(system="C").count() == len(items)
    asked = runs(Person(round).work())
    assert [numbers for _texts, numbers in asked] == [[1, 2, 3]] * (3 * 14 - 1)
    assert {len(texts) for texts, _numbers in asked} == {3}
    by_document = groupby((texts[-1] for texts, _numbers in asked), key=lambda text: text[2])
    orders = ["".join(text[0] for text in own) for _name, own in by_document]
    assert len(orders) == 14
    assert {order.find("C") for order in orders} == {-1, 0, 1, 2}


@pytest.mark.parametrize("settings", [{"whole_documents": False}, {"document": "none"}])
def test_items_can_be_drawn_singly(make_round, settings):
    round = make_round(ITEMS, TWO, sample_items=4, **settings)
    assert [offer.stimulus.surroundings for offer in Person(round).work()] == [None] * 8


def test_a_round_of_an_earlier_release_goes_on_without_documents(make_round):
    round = make_round(ITEMS, TWO, sample_items=1, whole_documents=False)
    del round.settings["whole_documents"]
    round.save()
    amendments.add_items(round=round, count=1, reason="More power.")
    assert [offer.stimulus.surroundings for offer in Person(round).work()] == [None] * 4


def test_a_very_long_document_is_shown_in_part():
    around = Surroundings.of([[str(n), "In", "Out"] for n in range(500)], 200)
    assert (len(around.before), len(around.after), around.number) == (50, 50, 201)


def test_pages_and_the_api_show_the_context_and_no_system(make_round, client, client_of, manager):
    items = segments("x", field="doc")
    round = make_round(items, {"alder": version("A", items)}, document="doc")
    (link,) = invite(round=round, count=1, simulated=True).values()
    preview = reverse("workbench:preview", args=["study", "pilot"])
    for page in (client.get(link), client_of(manager).get(preview, {"step": 0})):
        for part in ("Segment 1 of 3", "In x2", "A x2", "In x3", "A x3"):
            assert part in page.text
        assert "alder" not in page.text
    token = {"Authorization": f"Bearer {link.split('/')[-2]}"}
    assert client.get("/api/v1/work/task/", headers=token).json()["task"]["document"] == {
        "segment": 1,
        "segments": 3,
        "before": [],
        "after": [{"input": "In x2", "text": "A x2"}, {"input": "In x3", "text": "A x3"}],
    }


def test_a_question_about_the_text_alone_hides_the_neighbours_inputs(make_round, client):
    asked = {"name": "f", "type": "scale", "prompt": "?", "min": 1, "max": 4, "show_input": False}
    items = segments("x")
    round = make_round(items, {"alder": version("A", items)}, questions=[asked])
    (link,) = invite(round=round, count=1, simulated=True).values()
    token = {"Authorization": f"Bearer {link.split('/')[-2]}"}
    for page in (client.get(link), client.get("/api/v1/work/task/", headers=token)):
        assert "A x2" in page.text and "In x" not in page.text


def test_a_labelling_round_shows_the_items_around_one(make_round, client):
    (link,) = invite(round=make_round(segments("x")), count=1, simulated=True).values()
    page = client.get(link).text
    assert [page.count(f"In x{n}") for n in (1, 2, 3)] == [1, 1, 1]


def test_the_check_says_when_whole_documents_swell_the_sample(make_round):
    items = segments("x", 30)
    round = make_round(items, {"alder": version("A", items)}, sample_items=5, launch=False)
    (found,) = [each for each in launch_warnings(round) if each.kind == "larger_sample"]
    assert found.count == 30


def test_the_write_up_is_true_and_a_repeat_shows_the_same_screens(make_round, project):
    items = segments(pair="en-he")
    items.append(ItemRecord("x4", "No output", fields=items[0].fields))
    birch = version("B", items[:-1], x2="A x2", y1="A y1", y2="A y2", y3="A y3")
    round = make_round(
        items,
        {"alder": version("A", items[:-1]), "birch": birch},
        where={"pair": "en-he"},
        language="he",
        input_language="en",
        display={"output": "markdown"},
    )
    first = Person(round).work()
    simulate_annotators(round=round, count=2)
    methods = methods_of(round)
    for said in ("3 documents whole", "same system's", "Hebrew (he)", "Markdown", "“en-he”"):
        assert said in methods
    export_bundle(bundle := io.BytesIO(), round=round, options=ReportOptions())
    bundle.seek(0)
    again = repeat_study(project=project, name="again", verified=verify_bundle(bundle))
    launch_round(round=again)
    assert [offer.stimulus for offer in Person(again).work()] == [o.stimulus for o in first]


def methods_of(round):
    report = build_report(study_of_round(round), ReportOptions())
    methods = document_of(account_of(round, report), "methods").sections[0].blocks[0].text
    check(methods, Record(round, report))
    return methods


def side_by_side(crowd):
    """Everybody holds a task at all times, as in the pages. Returns what each was asked."""
    asked = {person: [person.look()] for person in crowd}
    while working := [person for person in crowd if isinstance(asked[person][-1], Offer)]:
        for person in working:
            asked[person].append(person.send(asked[person][-1], 3, go_on=True).next)
    return [offers[:-1] for offers in asked.values()]


@pytest.mark.database
@pytest.mark.parametrize(("quota", "count"), [(1, 3), (2, 4), (2, 6)])
def test_a_crowd_reads_whole_versions(make_round, quota, count):
    round = make_round(ITEMS, TWO, annotators_per_unit=quota)
    asked = [run for offers in side_by_side(people(round, count)) for run in runs(offers)]
    assert [numbers for _texts, numbers in asked] == [[1, 2, 3]] * 6 * quota
    assert conduct_of(round)["documents_judged_in_part"] == 0
    check_complete(round)


@pytest.mark.database
def test_an_abandoned_version_is_finished_without_breaking_into_another(make_round):
    round = make_round(ITEMS, TWO, annotators_per_unit=1)
    leaver, stayer = people(round, 2)
    leaver.work(1)
    leaver.look()
    first = stayer.work(1)
    leaver.stay_away()
    expire_leases(round)
    asked = [numbers for _texts, numbers in runs(first + stayer.work())]
    assert asked == [[1, 2, 3], [2, 3], *[[1, 2, 3]] * 4]
    check_complete(round)


def test_nobody_waits_while_segments_are_free(make_round):
    items = segments("x", 4)
    round = make_round(items, {"alder": version("A", items)}, annotators_per_unit=1)
    assert [len(offers) for offers in side_by_side(people(round, 2))] == [2, 2]
    assert "judged only part of it in 2 of 2 cases." in methods_of(round)
    check_complete(round)


def test_hidden_gold_stands_in_its_document_and_comes_between_versions(make_round):
    asked = {"name": "q", "type": "scale", "prompt": "?", "min": 1, "max": 4}
    gold = [{"input": text, "output": "Gold", "q": 1} for text in ("In x2", "In y1", "Elsewhere")]
    screening = {"hidden_gold": gold, "hidden_gold_every": 4}
    round = make_round(ITEMS, TWO, questions=[asked], screening=screening, launch=False)
    (found,) = [each for each in launch_warnings(round) if each.kind == "gold_stands_out"]
    assert found.count == 1
    launch_round(round=round)
    place_hidden_gold(round)
    offers = Person(round).work()
    shown = {offer.stimulus.input: offer for offer in offers if offer.is_gold}
    assert in_view(shown["In x2"]) in {("A x1", "Gold", "A x3"), ("B x1", "Gold", "B x3")}
    assert shown["In y1"].stimulus.surroundings.number == 1
    assert shown["Elsewhere"].stimulus.surroundings is None
    assert {
        len(list(own)) % 3 for gold, own in groupby(offers, lambda o: o.is_gold) if not gold
    } == {0}


def test_line_ups_go_through_whole_documents_among_their_inputs(make_round, make_dataset, client):
    dataset = make_dataset(ITEMS, TWO | {"cedar": version("C", ITEMS)})
    asked = {"name": "better", "type": "preference", "prompt": "?"}
    round = make_round(dataset=dataset, questions=[asked], sample_items=1, launch=False)
    edit_draft(round=round, changes={"systems": ["alder", "birch"]})
    assert round_size(round).units == 3
    launch_round(round=round)
    amendments.add_items(round=round, count=1, reason="More power.")
    amendments.add_system(round=round, system="cedar", reason="Came late.")
    (link,) = invite(round=round, count=1, simulated=True).values()
    page = client.get(link).text
    assert "Segment 1 of 3" in page and len(set(re.findall(r"In \w\d", page))) == 3
    assert not re.search(r"[ABC] [xyz][23]|is empty", page)
    shown = [offer.stimulus for offer in Person(round).work(value=1)]
    assert [each.surroundings.number for each in shown] == [1, 1, 1, 2, 2, 2, 3, 3, 3] * 2
    assert len(list(groupby(each.input[3] for each in shown))) == 2
    assert DocumentVersion.objects.count() == 2
    assert "only the inputs of the segments around it" in (methods := methods_of(round))
    assert "with their segments in order." in methods and "version" not in methods
