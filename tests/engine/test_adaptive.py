"""Adaptive labelling: the rules, and the engine that follows them."""

import random
from itertools import product

import krippendorff
import numpy as np
import pytest

from annotation.protocol.adaptive import Adaptive, Weights
from annotation.reports.loading import study_of_round
from annotation.rounds.adaptive.fitting import fit_weights
from annotation.rounds.adaptive.refitting import refit_open_rounds
from annotation.rounds.amendments import add_items, relabel_units
from annotation.rounds.engine.answering import submit
from annotation.rounds.engine.offers import Idle, Offer, find_offer
from annotation.rounds.engine.reservations import confirm_visit, reserve
from annotation.rounds.exclusions import exclude_annotator
from annotation.rounds.exports import labels_table
from annotation.rounds.models import Task, VoteWeights
from annotation.rounds.progress import live_figures, round_status
from annotation.stats.options import ReportOptions
from annotation.stats.report import build_report
from metaphorum.errors import InputError
from tests.engine.driving import Person, Visitor, check_books, people, state_of

LABEL = {"name": "label", "type": "choice", "prompt": "Figurative?", "options": ["yes", "no"]}
NOTHING_KNOWN = Weights([0.5, 0.5])


@pytest.fixture
def adaptive_round(make_round):
    def make(items, full_count=3, questions=(LABEL,), **adaptive):
        return make_round(
            items, questions=list(questions), annotators_per_unit=full_count, adaptive=adaptive
        )

    return make


@pytest.fixture
def second_unit(adaptive_round):
    """Three people who have answered a round's first unit, which always gets the full count."""
    round = adaptive_round(2, rule="majority")
    three = people(round, 3)
    for person in three:
        person.work(1, "yes")
    return round, *three


def quotas(round):
    tasks = Task.objects.of(round).filter(retired=False).order_by("unit_id")
    return list(tasks.values_list("quota", flat=True))


def label_in_turns(round, vote, count):
    """`vote` gets the person's number and the offer."""
    everyone, busy = people(round, count), True
    while busy:
        busy = False
        for number, person in enumerate(everyone):
            if isinstance(offer := person.look(), Offer):
                person.send(offer, vote(number, offer))
                busy = True
        refit_open_rounds()
    check_books(round)
    return everyone


def exported(round):
    columns, rows = labels_table(round)
    return [dict(zip(columns, row, strict=True)) for row in rows]


def winner(labels):
    first, second, *_ = sorted(((labels.count(label), label) for label in range(3)), reverse=True)
    return first[1] if first[0] > second[0] else None


@pytest.mark.parametrize("full_count", range(2, 8))
def test_the_majority_rule_buys_just_the_votes_that_decide_the_full_majority(full_count):
    rule = Adaptive(rule="majority", min_annotators=1)
    winners_after = {}
    every_way = list(product(range(3), repeat=full_count))
    for labels, count in product(every_way, range(full_count + 1)):
        winners_after.setdefault(labels[:count], set()).add(winner(labels))
    for labels in every_way:
        bought = rule.first_quota("u2", full_count)
        while True:
            votes = list(enumerate(labels[:bought]))
            if (needed := rule.votes_needed(votes, NOTHING_KNOWN, full_count)) == bought:
                break
            bought = needed
        assert winner(labels[:bought]) == winner(labels)
        assert len(winners_after[labels[: bought - 1]]) > 1


def test_confidence_is_bayes_rule():
    weights = Weights([0.8, 0.2], {"expert": [[0.9, 0.05], [0.1, 0.95]]})
    first, second = 0.8 * 0.1 * 0.7, 0.2 * 0.95 * 0.3
    votes = [("expert", 1), ("stranger", 0)]
    assert weights.confidence(votes) == pytest.approx(second / (first + second))


def test_fitting_recovers_how_annotators_err():
    rng, votes = random.Random(1), []
    says_one = {"good": (0.1, 0.9), "fair": (0.2, 0.8), "lenient": (0.5, 0.95), "blind": (0.5, 0.5)}
    for unit in range(5000):
        truth = rng.random() < 0.3
        votes += [(unit, who, int(rng.random() < odds[truth])) for who, odds in says_one.items()]
    weights = fit_weights(votes, 2)
    assert weights.prevalence == pytest.approx([0.7, 0.3], abs=0.04)
    for who, odds in says_one.items():
        assert weights.confusions[who][1] == pytest.approx(odds, abs=0.05)


@pytest.mark.parametrize(("share", "expected"), [(0.1, 100), (0.07, 70), (0.333, 333), (1, 1000)])
def test_the_full_count_share_is_exact(share, expected):
    rule = Adaptive(full_count_share=share)
    assert sum(rule.gets_full_count(f"u{number}") for number in range(1, 1001)) == expected


def test_it_is_off_unless_asked_for(make_round):
    round = make_round(2, preset="cmc-labelling")
    assert (round.protocol.adaptive, round.protocol.label_method) == (None, "majority")


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"systems": ["free"]}, "no systems"),
        (
            {"questions": [{"name": "n", "type": "scale", "prompt": "?", "min": 1, "max": 4}]},
            "bias",
        ),
        ({"annotators_per_unit": 2}, "less than annotators_per_unit"),
        ({"adaptive": {"full_count_share": 0}}, "full_count_share"),
        ({"adaptive": {"confidence": 1}}, "confidence"),
        ({"questions": [LABEL | {"options": list("abcdefghijklmnopqrstu")}]}, "at most 20"),
    ],
)
def test_settings_that_cannot_work_are_refused(make_round, settings, cause):
    with pytest.raises(InputError, match=cause):
        make_round(2, **{"questions": [LABEL], "adaptive": {}} | settings)


def test_a_third_person_is_asked_only_where_two_disagree(adaptive_round):
    round = adaptive_round(20, rule="majority")
    ann, bob, cat = people(round, 3)
    assert len(ann.work(value="yes")) == 20
    disputed = bob.work(5, "no")
    bob.work(value="yes")
    asked = cat.work(value="no")
    assert [offer.task_id for offer in asked[:-1]] == [offer.task_id for offer in disputed]
    assert quotas(round) == [3] * 5 + [2] * 5 + [3] + [2] * 9
    assert sorted(row["label"] for row in exported(round)) == ["no"] * 5 + ["yes"] * 15
    assert {(row["decided_by"], row["complete"]) for row in exported(round)} == {("majority", True)}
    assert round_status(round)["complete_units"] == 20
    check_books(round)


def test_someone_who_may_yet_be_needed_is_asked_to_wait(second_unit):
    _round, ann, bob, cat = second_unit
    offers = ann.look(), bob.look()
    assert cat.look() is Idle.NOTHING_FREE
    ann.send(offers[0], "yes")
    bob.send(offers[1], "no")
    assert cat.look().task_id == offers[0].task_id


def test_a_correction_that_unsettles_a_label_asks_one_more(second_unit):
    round, ann, bob, cat = second_unit
    (offer,), _ = ann.work(value="yes"), bob.work(value="yes")
    assert cat.look() is Idle.FINISHED
    ann.send(find_offer(ann.participant, offer.assignment_id), "no")
    assert len(cat.work(value="no")) == 1
    check_books(round)


def test_a_surplus_vote_is_used_before_another_is_bought(second_unit):
    round, ann, bob, cat = second_unit
    late = cat.look()
    cat.stay_away()
    ann.work(value="yes")
    last = bob.look()
    cat.send(late, "yes")
    assert state_of(late) == "surplus"
    bob.send(last, "no")
    assert state_of(late) == "counted"
    check_books(round)


def test_the_replacement_of_an_excluded_vote_is_weighed_afresh(second_unit):
    round, ann, bob, cat = second_unit
    ann.work(value="yes"), bob.work(value="yes")
    exclude_annotator(round=round, pseudonym=ann.pseudonym, reason="Always yes")
    cat.work(value="no")
    assert quotas(round) == [3, 3]


def test_marketplace_votes_are_weighed_once_they_are_confirmed(second_unit):
    round, *_ = second_unit
    task = Task.objects.get(done=0)
    reservation = reserve(round=round, task_ids=[task.pk], places=2)
    for label in ("yes", "no"):
        visitor = Visitor(reservation)
        visitor.work(value=label)
        assert quotas(round) == [3, 2]
        confirm_visit(participant=visitor.participant)
    assert quotas(round) == [3, 3]
    check_books(round)


def test_every_choice_on_the_screen_must_settle(adaptive_round):
    kind = {"name": "kind", "type": "choice", "prompt": "Which?", "options": ["noun", "verb"]}
    kind["ask_if"] = {"question": "label", "answers": ["yes"]}
    round = adaptive_round(4, questions=[LABEL, kind], rule="majority")
    for kinds in (["noun", "noun", "noun", None], ["noun", "noun", "verb", None]):
        person = Person(round)
        for kind in kinds:
            sent = {"label": "yes", "kind": kind} if kind else {"label": "no"}
            key = person.look().submission_key
            submit(participant=person.participant, submission_key=key, sent=sent)
    assert quotas(round) == [3, 2, 3, 2]


def test_amendments_keep_to_the_rule(make_round):
    adaptive = {"rule": "majority", "full_count_share": 0.5}
    round = make_round(6, questions=[LABEL], sample_items=3, adaptive=adaptive)
    add_items(round=round, reason="More money")
    relabel_units(round=round, unit_keys=["u1", "u2"], reason="New guidelines")
    assert quotas(round) == [3, 2] * 3


@pytest.fixture
def weighted(adaptive_round):
    """Four careful people, and two who toss a coin."""
    round, rng = adaptive_round(120, full_count=6, full_count_share=0.25), random.Random(1)

    def vote(person, offer):
        is_right = rng.random() < (0.5 if person < 2 else 0.95)
        return (
            "yes"
            if (len(offer.stimulus.input) + int(offer.stimulus.input[-2]) + is_right) % 2
            else "no"
        )

    return round, label_in_turns(round, vote, 6)


def test_a_weighted_round_learns_whom_to_trust_and_measures_alpha_on_the_full_share(weighted):
    round, everyone = weighted
    stored = dict(VoteWeights.objects.values_list("annotator", "by_question"))
    right = [np.trace(stored[p.participant.annotator_id]["label"]) / 2 for p in everyone]
    assert max(right[:2]) < 0.7 < 0.8 < min(right[2:])

    rows = exported(round)
    truth = ["no" if (len(row["text"]) + int(row["text"][-2])) % 2 else "yes" for row in rows]
    assert sum(row["label"] == label for row, label in zip(rows, truth, strict=True)) >= 114
    assert {(row["decided_by"], row["complete"]) for row in rows} == {("dawid-skene", True)}
    # With no weights, two agreeing votes never reach the confidence.
    assert min(quotas(round)) == 2
    assert sum(quotas(round)) < 0.75 * 720

    study = study_of_round(round)
    counts = study.judgments.groupby("unit")["value"].value_counts().unstack(fill_value=0)
    full = counts.loc[[f"u{number}" for number in range(1, 121, 4)]]
    assert set(full.sum(axis=1)) == {6}
    expected = krippendorff.alpha(value_counts=full.to_numpy(), level_of_measurement="nominal")
    assert live_figures(round)[0]["alphas"][0]["value"] == pytest.approx(expected)
    report = build_report(study, ReportOptions())
    assert report["criteria"]["label"]["alpha"]["value"] == pytest.approx(expected)
