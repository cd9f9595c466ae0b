"""Balanced and frozen: what a launch writes, in which order, and what amendments add."""

from collections import Counter
from itertools import groupby, pairwise

import pytest
from scipy.stats import binomtest

from annotation.rounds.amendments import add_items, add_system, relabel_units
from annotation.rounds.launching import building, waves
from annotation.rounds.launching.size import round_size
from annotation.rounds.launching.waves import Wave
from annotation.rounds.lifecycle import launch_round
from annotation.rounds.models import Assignment, SampledOutput, Task, Unit
from metaphorum.corpora.models import Output
from metaphorum.errors import InputError
from tests.engine.driving import Person, check_complete, people

SYSTEMS = ["free", "controlled", "masked"]


def order_of(round):
    """The item and system of each task."""
    tasks = Task.objects.of(round).order_by("position")
    return list(tasks.values_list("unit__item_key", "unit__sources__system"))


def rows_of(round):
    return [[s for _, s in row] for _, row in groupby(order_of(round), lambda task: task[0])]


def test_an_items_systems_stand_together_and_take_each_place_equally_often(make_round):
    rows = rows_of(make_round(30, SYSTEMS))
    assert [sorted(row) for row in rows] == [sorted(SYSTEMS)] * 30
    assert set(Counter(pair for row in rows for pair in enumerate(row)).values()) == {10}
    assert len({tuple(row) for row in rows}) == 6


@pytest.mark.parametrize("count", [2, 3, 4, 5, 6])
def test_the_order_of_systems_is_balanced_and_follows_no_pattern(make_round, count):
    rows = rows_of(make_round(422, [f"system-{n}" for n in range(count)], seed=count))
    places = Counter(pair for row in rows for pair in enumerate(row)).values()
    assert (len(places), max(places) - min(places) <= 1) == (count**2, True)

    def is_chance(hits, chance=1 / count):
        return binomtest(sum(hits), len(hits), chance).pvalue > 0.001

    first = [row[0] for row in rows]
    for lag in range(1, 7):
        assert is_chance([a == b for a, b in zip(first, first[lag:], strict=False)])
    # In a Latin square, nobody is first twice; in a cyclic one, a system keeps its neighbour.
    assert is_chance([a == b for a, b in zip(first[::count], first[1::count], strict=False)])
    after = [dict(pairwise([*row, row[0]]))["system-0"] for row in rows]
    assert is_chance([a == b for a, b in pairwise(after)], 1 / (count - 1))


def test_several_outputs_of_each_system_do_not_alternate(make_round, make_dataset):
    dataset = make_dataset(60, ["A", "B"])
    for output in Output.objects.all():
        output.pk, output.rank, output.text = None, 2, f"Another. {output.text}"
        output.save()
    rows = rows_of(make_round(dataset=dataset, outputs_per_item=2))
    assert {"".join(row) for row in rows} == {"AABB", "ABAB", "ABBA", "BAAB", "BABA", "BBAA"}
    assert set(Counter(pair for row in rows for pair in enumerate(row)).values()) == {30}


def test_annotators_in_lockstep_each_see_all_systems_equally_often(make_round):
    round = make_round(30, SYSTEMS, annotators_per_unit=1)
    for person in people(round, 3) * 30:
        person.work(1)
    seen = Counter(Assignment.objects.values_list("annotator", "task__unit__sources__system"))
    assert list(seen.values()) == [10] * 9


def test_a_round_stopped_early_has_rated_all_systems_on_scattered_items(make_round):
    round = make_round(100, SYSTEMS, annotators_per_unit=2)
    for person in people(round, 4) * 15:
        person.work(1)
    rated = Counter(Task.objects.filter(done=2).values_list("unit__item_key", flat=True))
    assert list(rated.values()) == [3] * 10
    assert max(map(int, rated)) - min(map(int, rated)) > 50


def test_the_seed_alone_decides_the_order_and_a_larger_sample_holds_the_smaller(
    make_round, make_dataset
):
    dataset = make_dataset(40, SYSTEMS)
    first, again, other, larger = (
        order_of(make_round(name=f"round-{n}", dataset=dataset, seed=seed, sample_items=size))
        for n, (seed, size) in enumerate([(1, 10), (1, 10), (2, 10), (1, 20)])
    )
    assert first == again != other
    assert [item for item, _ in first] == [item for item, _ in larger[:30]]
    assert sorted(first) == sorted(larger[:30])


def test_typography_neither_splits_a_unit_nor_shows(make_round):
    outputs = {"gold": ["The sea , it roars ."], "free": ["The sea, it roars."]}
    outputs["lazy"] = ["The sea is loud."]
    round = make_round(["The sea is loud ."], outputs, preset="paraphrase-1-4")
    unit = Unit.objects.get()
    assert (unit.input, unit.output) == ("The sea is loud.", "The sea, it roars.")
    sources = SampledOutput.objects.of(round).values_list("system", "unit", "is_copy")
    assert set(sources) == {
        ("gold", unit.pk, False),
        ("free", unit.pk, False),
        ("lazy", None, True),
    }


def test_a_drafts_size_is_what_it_launches_with(make_round):
    round = make_round(7, SYSTEMS, preset="paraphrase-1-4", sample_items=5, launch=False)
    planned = round_size(round)
    launch_round(round=round)
    assert round_size(round) == planned
    assert (planned.units, planned.tasks) == (15, 45)


def test_a_launched_round_does_not_follow_its_dataset(make_round):
    round = make_round(1, ["free"])
    Output.objects.update(text="Changed afterwards.")
    assert Person(round).look().stimulus.text == "Version 1 of sentence 1."


def test_a_launch_that_crashes_shows_nothing_and_can_be_repeated(make_round, monkeypatch):
    round = make_round(5, launch=False)
    with monkeypatch.context() as patch, pytest.raises(AttributeError):
        patch.delattr(Wave, "publishing")
        launch_round(round=round)
    round.refresh_from_db()
    assert (round.is_draft, Task.objects.count(), Task.objects.of(round).count()) == (True, 5, 0)
    launch_round(round=round)
    assert Task.objects.count() == Unit.objects.count() == len(Person(round).work()) == 5


def test_of_two_launches_at_once_the_older_stops(make_round):
    round = make_round(3, launch=False)
    older = Wave(round)
    launch_round(round=round)
    with pytest.raises(InputError, match="changed meanwhile"), older.publishing():
        pass
    assert Task.objects.count() == 3


def test_a_launch_that_is_overtaken_while_it_clears_up_deletes_nothing_of_the_newer(
    make_round, monkeypatch
):
    round = make_round(3, launch=False)
    with monkeypatch.context() as patch, pytest.raises(AttributeError):
        patch.delattr(Wave, "publishing")
        launch_round(round=round)

    def overtake(ids):
        monkeypatch.undo()
        launch_round(round=round)
        return [ids]

    monkeypatch.setattr(waves, "chunks", overtake)
    with pytest.raises(InputError, match="changed meanwhile"):
        Wave(round)
    assert len(Person(round).work()) == 3


def test_items_added_while_people_work_reach_everyone(make_round, monkeypatch):
    round = make_round(12, ["free"], sample_items=4, annotators_per_unit=2)
    ann, bob = people(round, 2)
    write = building.add_items

    def write_while_ann_finishes(*arguments):
        units = write(*arguments)
        assert len(ann.work()) == 4
        return units

    monkeypatch.setattr(building, "add_items", write_while_ann_finishes)
    add_items(round=round, reason="More money")
    assert (len(ann.work()), len(bob.work())) == (8, 12)
    check_complete(round)


def test_a_late_system_hides_among_the_tasks_ahead(make_round, make_dataset):
    round = make_round(dataset=make_dataset(30, SYSTEMS), annotators_per_unit=1, launch=False)
    round.settings["systems"] = SYSTEMS[:2]
    round.save()
    launch_round(round=round)
    ann = Person(round)
    ann.work(10)
    add_system(round=round, system="masked", reason="Trained late")
    late = [n for n, offer in enumerate(ann.work()) if offer.stimulus.text.startswith("Version 3")]
    assert len(late) == 30
    assert 10 <= sum(n < 40 for n in late) <= 20
    check_complete(round)


def test_relabelling_asks_everyone_again_and_an_answer_on_the_old_screen_is_kept(make_round):
    round = make_round(2, annotators_per_unit=2)
    ann, bob = people(round, 2)
    ann.work()
    old = bob.look()
    relabel_units(round=round, unit_keys=["u1"], reason="New guidelines")
    bob.send(old, 2)
    assert (len(ann.work()), len(bob.work())) == (1, 2)
    retired = Assignment.objects.filter(task__retired=True).values_list("state", flat=True)
    assert sorted(retired) == ["relabelled", "surplus"]
    check_complete(round)
