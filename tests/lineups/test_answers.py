"""From what annotators send to the votes that are exported."""

import json
import re
from collections import Counter
from functools import partial
from pathlib import Path

import krippendorff
import pytest
from django.test import Client

from annotation.judges.prompts import Prompter
from annotation.judges.replies import read_reply
from annotation.protocol.answers import parse_answers
from annotation.protocol.screens import screen_context
from annotation.protocol.settings import parse_protocol
from annotation.protocol.stimulus import Stimulus
from annotation.recruiting.careless_work import suspicions_of
from annotation.recruiting.models import Admission
from annotation.recruiting.screening.admissions import steps_ahead
from annotation.recruiting.screening.hidden import place_hidden_gold
from annotation.reports.loading import study_of_round
from annotation.rounds.comparisons import best_worst_rows, votes
from annotation.rounds.engine.reservations import confirm_visit, free_tasks, reserve
from annotation.rounds.exclusions import exclude_annotator
from annotation.rounds.lifecycle import close_round
from annotation.rounds.models import Assignment, Judgment, Round, Task, Unit
from annotation.rounds.people import create_annotators, invite, issue_link, link_path, seat
from annotation.rounds.progress import live_figures
from annotation.rounds.simulation import simulate_annotators
from annotation.stats.report import build_report
from metaphorum.errors import InputError
from metaphorum.tables.records import ItemRecord
from tests.engine.driving import Person, Visitor, check_complete, people
from tests.engine.test_concurrency import at_once
from tests.engine.test_cost import recording
from tests.lineups.rounds import (
    BETTER,
    ENDS,
    FIGURATIVE,
    FLUENCY,
    IF_FIGURATIVE,
    RANKING,
    REASON,
    SYSTEMS,
    by_version,
    exported,
    prefer_higher,
    version,
    work,
)
from tests.workbench.pages import submission_key

THREE = Stimulus.of("An input.", None, outputs=["One.", "Two.", "Three."])
GRADED = BETTER | {"grades": ["Slightly better", "Much better"]}


def question(settings):
    return parse_protocol({"questions": [settings], "systems": SYSTEMS}).questions[0]


def winner(row):
    return row.get(f"system_{row['winner']}", "tie")


@pytest.mark.parametrize(
    ("settings", "sent", "stored"),
    [
        (RANKING, [[3], [2, 1]], "[[3],[1,2]]"),
        (RANKING, ["2", "3", "1"], "[[2],[3],[1]]"),
        (RANKING, {"1": "3", "2": "1", "3": "1"}, "[[2,3],[1]]"),
        (ENDS, {"worst": "1", "best": 3}, '{"best":3,"worst":1}'),
        (FLUENCY, {"3": 1, "1": "4", "2": 2}, '["4","2","1"]'),
        (FLUENCY | {"required": False}, {"2": "3"}, '[null,"3",null]'),
    ],
)
def test_one_answer_is_stored_as_one_text(settings, sent, stored):
    assert question(settings).parse(sent, THREE) == stored


@pytest.mark.parametrize(
    ("settings", "sent", "message"),
    [
        (BETTER | {"ties": False}, "tie", "Choose one of: 1, 2"),
        (GRADED, "1", "Choose one of: 1:2, 1:1, tie, 2:1, 2:2"),
        (RANKING, [[1], [2]], "every text a rank"),
        (RANKING, [[1, 1], [2], [3]], "every text a rank"),
        (RANKING, {"1": "first", "2": "1", "3": "2"}, "every text a rank"),
        (RANKING | {"ties": False}, [[1, 2], [3]], "may share a rank"),
        (ENDS, {"best": 2, "worst": 2}, "two different"),
        (ENDS, {"best": 4, "worst": 2}, "two different"),
        (FLUENCY, ["1", "2"], "for every text"),
        (FLUENCY, ["1", "2", "9"], "from 1 to 4"),
    ],
)
def test_a_faulty_answer_is_refused_with_its_cause(settings, sent, message):
    with pytest.raises(InputError, match=message):
        question(settings).parse(sent, THREE)


def test_an_export_has_the_winner_and_the_sides_that_each_person_saw(make_round, cli):
    round = make_round(3, SYSTEMS, questions=[GRADED, REASON], annotators_per_unit=2)
    on_the_left = {}
    for person in people(round, 2):
        for offer in work(person, lambda s: {"better": f"{by_version(s)[0]}:2", "reason": "So."}):
            key, text = Unit.objects.get(pk=offer.unit_id).key, offer.stimulus.lineup[0][2]
            on_the_left[key, person.pseudonym] = SYSTEMS[version(text) - 1]
    rows = exported(cli, "preferences")
    assert len(rows) == 36 and set(Counter(on_the_left.values()).values()) == {9}
    for row in rows:
        assert winner(row) == max(row["system_a"], row["system_b"], key=SYSTEMS.index)
        left = row["system_a" if row["position_a"] == "1" else "system_b"]
        assert left == on_the_left[row["lineup"], row["annotator"]]
        assert (row["grade"], row["length_a"]) == ("2", str(len("Version 1 of sentence 1.")))
    reasons = exported(cli, "judgments")
    assert {(row["criterion"], row["system"]) for row in reasons} == {("reason", "")}
    assert {(row["lineup"], row["annotator"]) for row in reasons} == on_the_left.keys()
    assert Counter(row["system"] for row in exported(cli, "labels"))["axolotl"] == 9


def test_identical_outputs_tie_unpaid_and_weigh_like_votes(make_round, cli):
    twin = ["Version 2 x", "Version 1 y"]
    round = make_round(
        2, {"a": twin, "b": twin, "c": ["Version 1 x", "Version 1 y"]}, questions=[BETTER]
    )
    assert Task.objects.count() == 1 and not list(votes(round))
    for done, person in enumerate(people(round, 3), 1):
        work(person, prefer_higher)
        assert len(list(votes(round))) == 6 * done
    rows = exported(cli, "preferences")
    assert Counter(map(winner, rows)) == {"a": 3, "b": 3, "tie": 12}
    assert {(r["annotator"], r["position_a"]) for r in rows if winner(r) == "tie"} == {("", "")}
    assert sum(vote.unpaid for vote in votes(round)) == 12


def test_a_shared_text_is_credited_only_to_the_pairs_of_the_design(make_round):
    texts = {"base": ["Version 2 x"], "twin": ["Version 2 x"], "other": ["Version 1 x"]}
    round = make_round(1, texts, questions=[BETTER], lineup={"baseline": "base"})
    work(Person(round), prefer_higher)
    met = sorted(sorted((vote.system_a, vote.system_b)) for vote in votes(round))
    assert met == [["base", "other"], ["base", "twin"]]


def test_a_ranking_gives_every_pair_and_each_gives_each_system_its_rating(make_round, cli):
    texts = {"a": ["Version 1 x", "Version 4 y"], "b": ["Version 3 x", "Version 4 y"]}
    texts["c"] = texts["b"]
    round = make_round(2, texts, questions=[RANKING, FLUENCY], annotators_per_unit=2)
    for person in people(round, 2):
        work(person, lambda s: {"order": by_version(s), "fluency": list(map(version, s.outputs))})
    rows = exported(cli, "preferences")
    assert Counter(winner(row) for row in rows if row["item"] == "1") == {"b": 2, "c": 2, "tie": 2}
    assert [winner(row) for row in rows if row["item"] == "2"] == ["tie"] * 6
    ratings = exported(cli, "judgments")
    assert all(int(row["value"]) == version(row["output"]) for row in ratings)
    assert Counter(r["position"] for r in ratings if (r["item"], r["system"]) == ("1", "a")) == {
        "1": 1,
        "2": 1,
    }
    report = json.loads(cli("export", "report", "study/pilot", "--format", "json").stdout)
    means = {name: row["mean"] for name, row in report["criteria"]["fluency"]["systems"].items()}
    assert means == {"a": 2.5, "b": 3.5, "c": 3.5}
    figures, _taken = live_figures(round)
    assert {each["question"] for each in figures["alphas"]} == {"order", "fluency"}
    assert (figures["units"], figures["complete_units"]) == (2, 2)


def test_best_and_worst_of_outputs_order_five_pairs(make_round, cli):
    round = make_round(1, SYSTEMS, questions=[ENDS])
    work(Person(round), lambda s: {"ends": {"best": by_version(s)[0], "worst": by_version(s)[3]}})
    won = Counter(map(winner, exported(cli, "preferences")))
    assert won == {"axolotl": 3, "narwhal-7b": 1, "quokka-xl": 1}
    (row,) = exported(cli, "best-worst")
    assert (row["best"], row["worst"]) == ("1/axolotl", "1/zebrafinch")


def test_plain_items_are_exported_in_the_order_shown(make_round, cli, client):
    items = [ItemRecord(str(n), f"Version {n} x", fields={"word": f"w{n}"}) for n in range(1, 10)]
    round = make_round(items, preset="novelty-best-worst", show_fields=["word"])
    seen = []
    for person in people(round, 3):
        answer = lambda s: {"novelty": {"best": by_version(s)[0], "worst": by_version(s)[3]}}  # noqa: E731
        for offer in work(person, answer):
            lineup = offer.stimulus.lineup
            assert all(fields == [("word", f"w{version(text)}")] for *_, text, fields in lineup)
            seen.append([person.pseudonym, *(str(version(each[2])) for each in lineup)])
    rows = exported(cli, "best-worst")
    assert list(rows[0])[:8] == [
        "tuple",
        "annotator",
        "item_1",
        "item_2",
        "item_3",
        "item_4",
        "best",
        "worst",
    ]
    assert sorted(seen) == sorted(list(row.values())[1:6] for row in rows)
    assert all(
        (row.best, row.worst) == (max(row.items), min(row.items)) for row in best_worst_rows(round)
    )
    assert "compares systems" in cli("export", "preferences", "study/pilot", ok=False).stderr


def test_exclusions_marketplaces_and_members_who_label(make_round, cli, api_of, manager):
    round = make_round(2, SYSTEMS[:2], questions=[BETTER], annotators_per_unit=2)
    careless = Person(round)
    work(careless, prefer_higher)
    exclude_annotator(round=round, pseudonym=careless.pseudonym, reason="Careless.")
    reservation = reserve(round=round, task_ids=[task.pk for task in free_tasks(round)], places=2)
    visitors = [Visitor(reservation), Visitor(reservation)]
    assert {work(each, prefer_higher)[0].stimulus.order for each in visitors} == {(1, 2), (2, 1)}
    assert not exported(cli, "preferences")
    for each in visitors:
        confirm_visit(participant=each.participant)
    statuses = Counter(row["status"] for row in exported(cli, "preferences", "--all"))
    assert statuses == {"counted": 4, "excluded": 2}
    address, api = "/api/v1/projects/study/rounds/pilot/preferences/", api_of(manager)
    assert len(json.loads(api.get(address).getvalue())) == 4
    (member,) = create_annotators(project=round.project, count=1)
    member.user = manager
    member.save()
    seat(round=round, annotator=member)
    assert json.loads(api.get(address, {"behind_only": True}).getvalue()) == []


def test_always_taking_the_left_text_is_flagged(make_round):
    round = make_round(8, SYSTEMS, questions=[BETTER], annotators_per_unit=2)
    honest, lazy = people(round, 2)
    for _turn in range(24):
        for person in (honest, lazy, lazy, honest):
            work(
                person,
                prefer_higher if person is honest else lambda s: {"better": str(s.order[0])},
                1,
            )
    alike = [(flag.annotator, flag.value) for flag in suspicions_of(round) if flag.criterion]
    assert alike == [(lazy.pseudonym, "A")]


GOLD = [
    {"input": "Q", "output_1": f"Version 2 of {n}", "output_2": f"Version 1 of {n}", "better": "A"}
    for n in range(12)
]


def test_gold_keeps_its_answer_but_not_the_slot_that_its_author_chose(make_round, cli):
    screening = {"hidden_gold": GOLD, "hidden_gold_every": 2}
    round = make_round(4, SYSTEMS, questions=[BETTER], screening=screening)
    gold = [(item.answers, item.stimulus) for item in round.gold_items.all()]
    assert all(answers == prefer_higher(shown) for answers, shown in gold)
    assert {answers["better"] for answers, _shown in gold} == {"1", "2"}
    place_hidden_gold(round)
    right, wrong = people(round, 2)
    assert sum(offer.is_gold for offer in work(right, prefer_higher)) == 12
    work(wrong, lambda shown: {"better": str(by_version(shown)[1])})
    assert [f.annotator for f in suspicions_of(round) if f.sign == "missed_gold"] == [
        wrong.pseudonym
    ]
    assert len(list(votes(round))) == 48
    cli("export", "bundle", "study/pilot", "--output", "bundle.zip")
    cli("import", "bundle", "study/again", "bundle.zip")
    again = Round.objects.get(name="again").gold_items.all()
    assert [(item.answers, item.stimulus) for item in again] == gold


@pytest.mark.parametrize(
    ("settings", "cell", "message"),
    [
        (BETTER, "3", "is no answer to better"),
        (RANKING, "1 > 2 > 3", "do not fit its number of texts"),
        (ENDS, "C > A", "do not fit its number of texts"),
        (FLUENCY, "1; 2; 3", "do not fit its number of texts"),
    ],
)
def test_gold_for_other_texts_is_refused(make_round, settings, cell, message):
    gold = {"input": "Q", "output_1": "One", "output_2": "Two", settings["name"]: cell}
    with pytest.raises(InputError, match=message):
        make_round(1, SYSTEMS, questions=[settings], screening={"gold": [gold]})


def test_gold_comes_from_a_finished_round_of_line_ups(make_round):
    earlier = make_round(2, SYSTEMS, questions=[BETTER], annotators_per_unit=2)
    for person in people(earlier, 2):
        work(person, prefer_higher)
    close_round(round=earlier)
    screening = {"gold": {"round": "pilot", "items": 4}}
    later = make_round(1, SYSTEMS, name="later", questions=[BETTER], screening=screening)
    assert all(item.answers == prefer_higher(item.stimulus) for item in later.gold_items.all())
    assert later.gold_items.count() == 4


def test_an_answer_on_a_line_up_takes_no_more_queries_than_a_rating(make_round, client):
    counts = []
    for name, questions in (("ratings", [FLUENCY | {"each": False}]), ("pairs", [BETTER])):
        round = make_round(5, SYSTEMS, name=name, questions=questions)
        path = link_path(issue_link(participant=Person(round).participant))
        form = {"submission": submission_key(client.get(path)), "q_fluency": 2, "q_better": 2}
        with recording() as queries:
            assert client.post(path, form).status_code == 200
        counts.append(len(queries))
    assert counts[0] == counts[1]


@pytest.mark.parametrize("preset", ["preference", "ranking", "best-worst"])
def test_a_preset_is_previewed_simulated_and_watched(make_round, preset, cli, client_of, manager):
    round, client = make_round(3, SYSTEMS, preset=preset, launch=False), client_of(manager)
    assert "Line-ups" in client.get(round.get_absolute_url()).text
    assert "Version" in client.get(f"{round.get_absolute_url()}preview/?step=0").text
    cli("round", "launch", "study/pilot")
    cli("round", "simulate", "study/pilot")
    round.refresh_from_db()
    check_complete(round)
    assert [each["value"] > 0 for each in live_figures(round)[0]["alphas"]] == [True]
    for page in ("", "review/?show=all", "annotators/", "protocol/", "export/preferences/"):
        assert client.get(round.get_absolute_url() + page).status_code == 200


def compare_in_pages(link):
    client, path = Client(), "/w/" + link.partition("/w/")[2]
    responses = [client.get(path)]
    while key := re.search(r'name="submission" value="(.+?)"', responses[-1].text):
        responses.append(client.post(path, {"submission": key[1], "q_better": 1}, follow=True))
    return [*responses, *(client.get(path + page) for page in ("history/", "guidelines/"))]


def compare_in_the_api(link):
    client = Client(headers={"Authorization": f"Bearer {link.split('/')[-2]}"})
    responses = [client.get("/api/v1/work/task/")]
    while task := responses[-1].json()["task"]:
        answer = {
            "submission": task["submission"],
            "answers": {"better": task["outputs"][0]["slot"]},
        }
        responses.append(client.post("/api/v1/work/answers/", answer, "application/json"))
    return [*responses, client.get("/api/v1/work/answers/")]


@pytest.mark.django_db(transaction=True)
def test_sixteen_annotators_fill_each_quota_exactly_and_see_no_system(make_round):
    lineup = {"baseline": "axolotl"}
    round = make_round(10, SYSTEMS, questions=[BETTER], lineup=lineup, annotators_per_unit=4)
    links = invite(round=round, count=16, simulated=True).values()
    ways = [compare_in_pages, compare_in_the_api] * 8
    visits = at_once([partial(way, link) for way, link in zip(ways, links, strict=True)])
    check_complete(round)
    assert Judgment.objects.count() == len(list(votes(round))) == 30 * 4
    assert Counter(Assignment.objects.values_list("turn", flat=True)) == dict.fromkeys(range(4), 30)
    for response in (response for visit in visits for response in visit):
        assert response.status_code == 200
        whole = response.serialize().decode()
        assert not [system for system in SYSTEMS if system in whole]


def test_the_judgments_behind_a_figure_name_each_letters_system(make_round, client_of, manager):
    round = make_round(1, SYSTEMS[:2], questions=[RANKING])
    (offer,) = work(Person(round), lambda shown: {"order": [2, 1]})
    first, second = (SYSTEMS[version(text) - 1] for text in offer.stimulus.outputs)
    page = client_of(manager).get(f"{round.get_absolute_url()}results/judgments/").text
    assert f"A: {first}, B: {second}" in page and "B &gt; A" in page


def test_the_manuals_round_runs(make_dataset, cli, tmp_path):
    manual = (Path(__file__).parents[2] / "docs/side-by-side.md").read_text()
    settings = re.search(r"```toml\n(.*?)```", manual, re.S)[1].replace('"chat"', '"study"')
    (tmp_path / "round.toml").write_text(settings)
    make_dataset(2, SYSTEMS, name="answers")
    cli("round", "create", "round.toml")
    cli("round", "launch", "study/arena")
    cli("round", "simulate", "study/arena")
    decided = [row for row in exported(cli, "preferences", round="arena") if row["grade"]]
    assert 0 < len(decided) == len(exported(cli, "judgments", round="arena"))


@pytest.mark.parametrize(("systems", "asked"), [(SYSTEMS, ENDS), (SYSTEMS, BETTER), ([], ENDS)])
def test_a_repeat_draws_the_same_line_ups(make_round, cli, systems, asked):
    lineup = {"pairs_per_item": 3} if asked is BETTER else {"size": 4, "appearances": 2}
    first = make_round(14, systems, questions=[asked], lineup=lineup, sample_items=10)
    simulate_annotators(round=first, count=3)
    cli("export", "bundle", "study/pilot", "--output", "bundle.zip")
    cli("import", "bundle", "study/again", "bundle.zip")
    cli("round", "launch", "study/again")
    runs = (first, Round.objects.get(name="again"))
    shown = [[unit.stimulus for unit in Unit.objects.asked(run).order_by("id")] for run in runs]
    assert shown[0] == shown[1]


def test_a_split_pair_waits_for_no_decision_and_makes_no_training_set(make_round, cli):
    round = make_round(1, SYSTEMS[:2], questions=[BETTER], annotators_per_unit=2)
    for person, slot in zip(people(round, 2), "12", strict=True):
        work(person, lambda _shown, slot=slot: {"better": slot})
    assert live_figures(round)[0]["ties"] == 0
    refused = cli("round", "dataset", "study/pilot", "set", "--question", "better", ok=False)
    assert "about several texts" in refused.stderr


@pytest.mark.parametrize("settings", [BETTER, RANKING, ENDS, FLUENCY])
@pytest.mark.parametrize("draft", [[2, 1], [[[1]]], {"best": [1]}, "{", "3"])
def test_any_draft_from_the_api_can_be_drawn(settings, draft):
    protocol = parse_protocol({"questions": [settings], "systems": SYSTEMS})
    screen = screen_context(protocol, protocol.questions, THREE, values={settings["name"]: draft})
    assert settings["prompt"] in screen["questions"]


def test_a_condition_on_each_text_goes_text_by_text(make_dataset, make_round, cli):
    dataset = make_dataset(2, {"a": ["One.", "Same."], "b": ["Two.", "Same."]})
    questions = [FIGURATIVE, FLUENCY | IF_FIGURATIVE, REASON | IF_FIGURATIVE]
    round = make_round(dataset=dataset, questions=questions, annotators_per_unit=1)
    asked, shown = round.protocol.questions, Stimulus.of("Q", None, outputs=["One.", "Two."])
    sent = {"figurative": ["1", "1"], "fluency": ["3", None], "reason": "Vivid."}
    assert [*parse_answers(asked, sent, shown).values()] == ['["1","1"]', None, None]
    with pytest.raises(InputError, match="fluency: Answer for every text"):
        parse_answers(asked, sent | {"figurative": ["1", "2"]}, shown)
    sheet = next(Prompter(round.protocol, "", "{questions}").sheets(shown))
    reply = '{"figurative": {"A": 1, "B": 2}, "fluency": {"A": null, "B": 4}}'
    assert [s.value for s in read_reply(sheet, reply, "whole")] == ['["1","2"]', '[null,"4"]']

    def answers(shown):
        figurative = ["1" if text == "One." else "2" for text in shown.outputs]
        return {"figurative": figurative, "fluency": ["4"] * len(figurative), "reason": "Vivid."}

    work(Person(round), answers)
    rated = [row for row in exported(cli, "judgments") if row["criterion"] == "fluency"]
    assert sorted(row["output"] for row in rated) == ["Same.", "Same.", "Two."]
    assert Judgment.objects.filter(question="reason", value="Vivid.").count() == 1


def test_a_test_shows_each_person_an_order_of_their_own(make_round):
    screening = {"gold": GOLD, "practice": GOLD[:1]}
    round, orders = make_round(2, SYSTEMS, questions=[BETTER], screening=screening), set()
    for link in invite(round=round, count=3, simulated=True).values():
        Client().post(link, {"consent": "yes"})
    for admission in Admission.objects.all():
        practice, *test = steps = steps_ahead(admission)
        assert steps == steps_ahead(admission) and practice.stimulus.order == (1, 2)
        orders.add(tuple(step.stimulus.order for step in test))
    assert len(orders) == 3


@pytest.mark.parametrize("asked", [BETTER, RANKING])
def test_the_overview_and_the_report_give_one_alpha_for_votes(make_round, asked):
    """Both nearly always choose the stronger system, and stray from it on different items."""
    round = make_round(8, SYSTEMS[:2], questions=[asked], annotators_per_unit=2)
    strays = [{0, 1}, {1, 2, 3}]
    for person, own in zip(people(round, 2), strays, strict=True):
        for task in range(8):

            def answer(shown, turned=task in own):
                order = by_version(shown)[:: -1 if turned else 1]
                return {asked["name"]: order if asked is RANKING else str(order[0])}

            work(person, answer, tasks=1)
    stronger_won = [[int(task not in own) for task in range(8)] for own in strays]
    expected = krippendorff.alpha(stronger_won, level_of_measurement="nominal")
    reported = build_report(study_of_round(round))["preferences"][asked["name"]]["agreement"]
    (shown,) = live_figures(round)[0]["alphas"]
    assert shown["value"] == reported["alpha"]["value"] == pytest.approx(expected)
