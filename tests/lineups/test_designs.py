"""Who meets whom, how often, and on which side."""

import random
from collections import Counter
from io import BytesIO
from itertools import combinations, pairwise

import pytest

from annotation.planning.outlook import outlook_of
from annotation.protocol.settings import parse_protocol
from annotation.protocol.stimulus import shown_order
from annotation.recruiting.campaigns import default_settings
from annotation.rounds.adaptive.pairs import spare_pairs
from annotation.rounds.amendments import add_items, add_system, relabel_units
from annotation.rounds.comparisons import votes
from annotation.rounds.drafting import edit_draft
from annotation.rounds.launching.designs import balanced_blocks
from annotation.rounds.launching.size import round_size
from annotation.rounds.lifecycle import launch_round
from annotation.rounds.models import Member, Pairing, Task, Unit
from annotation.rounds.progress import round_status
from annotation.rounds.review import chosen_units
from annotation.rounds.simulation import simulate_annotators
from metaphorum.errors import InputError
from metaphorum.tables import open_table, read_outputs
from tests.engine.driving import check_books, check_complete, people
from tests.lineups.rounds import (
    BETTER,
    ENDS,
    FLUENCY,
    RANKING,
    REASON,
    SYSTEMS,
    prefer_higher,
    version,
    work,
)


def meetings(round):
    pairs = Pairing.objects.of(round).values_list("system_a", "system_b")
    return Counter(frozenset(pair) for pair in pairs)


def spread(counts):
    return max(counts.values()) - min(counts.values())


@pytest.mark.parametrize(
    ("lineup", "question", "lineups", "pairs", "times"),
    [
        ({"design": "pairs"}, BETTER, 72, 6, 12),
        ({"pairs_per_item": 2}, BETTER, 24, 6, 4),
        ({"budget": 54}, BETTER, 18, 6, 3),
        ({"baseline": "axolotl"}, BETTER, 36, 3, 12),
        ({"design": "baseline", "pairs_per_item": 1}, BETTER, 12, 3, 4),
        ({"design": "all"}, RANKING, 12, 6, 12),
        ({"size": 3, "appearances": 3}, ENDS, 48, 6, 24),
        (None, RANKING, 12, 6, 12),
    ],
)
def test_each_design_is_balanced_and_as_large_as_its_draft_says(
    make_round, lineup, question, lineups, pairs, times
):
    round = make_round(12, SYSTEMS, questions=[question], lineup=lineup, launch=False)
    planned = round_size(round)
    launch_round(round=round)
    assert planned == round_size(round)
    assert (planned.items, planned.units, planned.places) == (12, lineups, 3 * lineups)
    assert list(meetings(round).values()) == [times] * pairs
    slots = Counter(Member.objects.values_list("unit__sources__system", "slot"))
    for system in SYSTEMS:
        assert spread({key: n for key, n in slots.items() if key[0] == system}) <= 1


def test_a_sample_is_even_over_many_systems_wherever_the_round_stops(make_round):
    systems = [f"s{number}" for number in range(9)]
    round = make_round(40, systems, questions=[BETTER], lineup={"pairs_per_item": 5})
    assert len(meetings(round)) == 36 and spread(meetings(round)) <= 1
    ordered = Pairing.objects.order_by("lineup__tasks__position")
    for stop in (20, 65, 110):
        assert spread(Counter(sum(ordered.values_list("system_a", "system_b")[:stop], ()))) <= 2


def test_blocks_show_each_item_equally_often_and_no_pair_twice():
    met = Counter()
    blocks = list(balanced_blocks(range(1000), 4, 8, random.Random(1), met))
    assert len(blocks) == 2000 and all(len(set(block)) == 4 for block in blocks)
    assert set(Counter(item for block in blocks for item in block).values()) == {8}
    assert max(met.values()) == 1


@pytest.mark.parametrize("size", range(2, 11))
def test_over_the_turns_each_text_has_each_place_and_follows_each_other(size):
    orders = [shown_order(size, turn) for turn in range(2 * size)]
    assert orders[0] == shown_order(size, None) == tuple(range(1, size + 1))
    assert all(sorted(place) == sorted(orders[0]) for place in zip(*orders[:size], strict=True))
    assert set(Counter(pair for order in orders for pair in pairwise(order)).values()) == {2}


def test_stored_turns_keep_their_meaning():
    orders = ["".join(map(str, shown_order(size, turn))) for size in (2, 3, 4) for turn in (1, 3)]
    assert orders == ["21", "21", "231", "321", "2413", "3142"]


def test_sides_alternate_also_when_somebody_leaves(make_round):
    round = make_round(1, SYSTEMS[:2], questions=[BETTER], annotators_per_unit=2)
    first, leaver, third = people(round, 3)
    orders = [person.look().stimulus.order for person in (first, leaver)]
    leaver.stay_away()
    assert orders == [(1, 2), (2, 1)] and first.look().stimulus.order == (1, 2)
    assert third.look().stimulus.order == (2, 1)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"lineup": {"design": "all"}}, "compares two texts, and the line-up has 4"),
        ({"lineup": {"design": "pairs", "size": 3}}, "shows two texts"),
        ({"lineup": {"baseline": "nobody"}}, "'nobody' is not among"),
        ({"questions": [BETTER, FLUENCY]}, 'each = true needs design = "all"'),
        ({"questions": [BETTER | {"each": True}]}, "cannot have each = true"),
        ({"questions": [REASON], "lineup": {}}, "a line-up needs a question"),
        ({"questions": [RANKING], "lineup": {"design": "all", "budget": 9}}, "budget goes with"),
        ({"questions": [RANKING], "systems": list("abcdefghijk")}, "would show 11 texts"),
        ({"systems": ["one"]}, "at least two systems"),
        ({"systems": []}, "no systems to compare"),
        ({"rate_copies": False}, "spare its system a loss"),
    ],
)
def test_settings_that_cannot_work_are_refused(settings, message):
    with pytest.raises(InputError, match=message):
        parse_protocol({"questions": [BETTER], "systems": SYSTEMS} | settings)


def test_systems_that_never_differ_cannot_be_launched(make_round):
    with pytest.raises(InputError, match="nothing to compare"):
        make_round(1, {"a": ["Same."], "b": ["Same."]}, questions=[BETTER])


def test_the_check_names_ties_thin_designs_and_unequal_lengths(make_round):
    texts = {"terse": ["Same.", "No.", "Yes."], "wordy": ["Same.", "I think not.", "Why, yes."]}
    draft = make_round(3, texts, questions=[BETTER], launch=False)
    said = {finding["kind"]: finding["message"] for finding in outlook_of(draft)["findings"]}
    assert said["unpaid_ties"].startswith("In 1 of 3 pairs")
    assert "only 3 items" in said["few_comparisons"] and "wordy" in said["unequal_lengths"]


@pytest.mark.parametrize(
    ("lineup", "new_pairs", "times"),
    [({}, 3, 6), ({"design": "baseline"}, 1, 6), ({"pairs_per_item": 1}, 3, 2)],
)
def test_a_late_system_meets_the_others_as_often(
    make_dataset, make_round, lineup, new_pairs, times
):
    dataset = make_dataset(6, SYSTEMS)
    round = make_round(dataset=dataset, questions=[BETTER], lineup=lineup, launch=False)
    edit_draft(round=round, changes={"systems": SYSTEMS[:3]})
    launch_round(round=round)
    everyone = people(round, 3)
    work(everyone[0], prefer_higher, tasks=4)
    add_system(round=round, system="axolotl", reason="It came out today.")
    late = [n for pair, n in meetings(round).items() if "axolotl" in pair]
    assert late == [times] * new_pairs and spread(meetings(round)) == 0
    for person in everyone:
        work(person, prefer_higher)
    check_complete(round)
    won = Counter(getattr(vote, f"system_{vote.winner}") for vote in votes(round))
    assert won["axolotl"] == 3 * new_pairs * times


def test_a_late_twin_ties_and_shares_the_votes_that_are_in(make_dataset, make_round):
    dataset = make_dataset(1, {"a": ["Version 1 x"], "b": ["Version 2 x"], "c": ["Version 2 x"]})
    round = make_round(dataset=dataset, questions=[BETTER], annotators_per_unit=1, launch=False)
    edit_draft(round=round, changes={"systems": ["a", "b"]})
    launch_round(round=round)
    work(*people(round, 1), prefer_higher)
    add_system(round=round, system="c", reason="Late.")
    assert Task.objects.count() == 1
    found = {
        "".join(sorted(v.system_a + v.system_b)): getattr(v, f"system_{v.winner}", "tie")
        for v in votes(round)
    }
    assert found == {"ab": "b", "ac": "c", "bc": "tie"}


def test_a_ranking_takes_no_late_system(make_round):
    round = make_round(2, SYSTEMS, questions=[RANKING])
    with pytest.raises(InputError, match="round of pairs only"):
        add_system(round=round, system="another", reason="Late.")


def test_added_items_are_asked_about_as_densely_and_relabelling_asks_again(make_round):
    settings = {"lineup": {"budget": 8}, "sample_items": 4, "annotators_per_unit": 1}
    round = make_round(6, SYSTEMS, questions=[BETTER], **settings)
    (person,) = people(round, 1)
    assert len(work(person, prefer_higher)) == 8
    add_items(round=round, reason="More.")
    assert len(work(person, prefer_higher)) == 4
    relabel_units(round=round, unit_keys=chosen_units(round, None, ["1"]), reason="A typo.")
    assert len(list(votes(round))) == 10 and len(work(person, prefer_higher)) == 2
    assert round_status(round)["complete_units"] == len(list(votes(round))) == 12


def test_added_plain_items_meet_earlier_ones(make_round):
    round = make_round(22, questions=[ENDS], sample_items=20, lineup={"size": 4, "appearances": 2})
    assert round_size(round).units == 10
    add_items(round=round, reason="More.")
    added = Member.objects.filter(wave=2)
    assert added.filter(unit__wave=2).values("unit").distinct().count() == 2
    assert added.filter(unit__wave=1).exists() and round_size(round).items == 22


def test_a_pair_is_left_out_only_on_untouched_items_and_comes_back(make_round):
    round = make_round(5, SYSTEMS[:3], questions=[BETTER], lineup={"adaptive": True})
    (person,), settled = people(round, 1), tuple(sorted(SYSTEMS[:2]))
    work(person, prefer_higher, tasks=4)
    spare_pairs(round, {settled})
    assert len(work(person, prefer_higher)) == 15 - 3 - 4
    spare_pairs(round, set())
    assert Task.objects.filter(quota=0).count() == 3
    fresh = make_round(2, SYSTEMS[:3], name="b", questions=[BETTER], lineup={"adaptive": True})
    spare_pairs(fresh, {settled})
    assert round_status(fresh)["units"] == 4
    spare_pairs(fresh, set())
    assert len(work(*people(fresh, 1), prefer_higher)) == 6
    check_books(round)


def test_an_adaptive_round_spends_its_votes_on_the_close_pair(make_round):
    settings = {"lineup": {"adaptive": True}, "annotators_per_unit": 1}
    round = make_round(70, SYSTEMS[:3], questions=[BETTER], **settings)
    quality = {1: 0.3, 2: 0.6, 3: 0.6}
    simulate_annotators(round=round, count=12, opinion=lambda s, _q: quality[version(s.text)])
    asked = Counter(frozenset((vote.system_a, vote.system_b)) for vote in votes(round))
    *clear, close = (asked[frozenset(pair)] for pair in combinations(SYSTEMS[:3], 2))
    assert close == 70 and max(clear) < 60
    status = round_status(round)
    assert status["complete_units"] == status["units"] < Unit.objects.asked(round).count()


def test_the_cost_allows_for_reading_every_text(make_round, client_of, manager):
    texts = {"a": ["x" * 1000], "b": ["字" * 330]}
    round = make_round(["Ten signs."], texts, questions=[BETTER], launch=False)
    assert "At 110 s a task" in client_of(manager).get(round.get_absolute_url()).text
    launch_round(round=round)
    assert default_settings(round, "prolific", "rating")["seconds_per_task"] == 110


@pytest.mark.parametrize("prompt", ["prompt", "Question"])
def test_a_sheet_of_models_answers_needs_no_mapping(prompt):
    sheet = (
        f"id,{prompt},topic,GPT-4o,gpt-4o score,ours\n7,Why?,law,Because of it.,4.5,It follows.\n"
    )
    reading = read_outputs(open_table(BytesIO(sheet.encode()), name="answers.csv"))
    assert [(r.item, r.system, r.input, r.text) for r in reading] == [
        ("7", "GPT-4o", "Why?", "Because of it."),
        ("7", "ours", "Why?", "It follows."),
    ]
    assert "taken for systems" in " ".join(reading.summary.notes)


def test_a_late_twin_brings_back_a_line_up_that_was_left_out(make_dataset, make_round):
    dataset = make_dataset(1, {"a": ["One."], "b": ["Two."], "c": ["Two."]})
    round = make_round(dataset=dataset, questions=[BETTER], launch=False)
    edit_draft(round=round, changes={"systems": ["a", "b"], "lineup": {"adaptive": True}})
    launch_round(round=round)
    spare_pairs(round, {("a", "b")})
    assert Task.objects.get().quota == 0
    add_system(round=round, system="c", reason="Late.")
    assert Task.objects.get().quota == 3
