import pytest
from django.test import Client

from annotation.recruiting.careless_work import suspicions_of
from annotation.recruiting.facts import recruiting_facts
from annotation.recruiting.models import Admission, GoldAnswer
from annotation.recruiting.screening.pools import overrule_standing, pool_of
from annotation.recruiting.screening.results import describe_finding, results_of_round
from annotation.rounds.exports import judgments_table
from annotation.rounds.lifecycle import launch_round, pause_round
from annotation.rounds.models import Assignment
from annotation.rounds.people import invite
from tests.recruiting.working import GOLD, Person, ratings_per_task

CARELESS = (2, *[0] * 9)


def link_for(round, pseudonym=None):
    given = {"pseudonyms": [pseudonym]} if pseudonym else {"count": 1, "simulated": True}
    return next(iter(invite(round=round, **given).values()))


@pytest.fixture
def round(make_round):
    return make_round(guidelines="Be fair.", screening={"gold": GOLD, "pool": "raters"})


def test_consent_guidelines_and_the_test_come_before_any_real_unit(round):
    person = Person()
    consent = person.open(link_for(round))
    assert "I agree" in consent.html and not Admission.objects.exists()
    assert "Be fair." in (guidelines := person.step(consent)).html and not guidelines.questions
    assert person.work(consent.action).notice == "finished"
    assert person.seen[:10] == [item["input"] for item in GOLD]
    assert len(person.real_units) == 4 and ratings_per_task(round) == {1: 4}
    assert len(list(judgments_table(round, everything=True)[1])) == 4


@pytest.mark.parametrize(
    ("check", "value", "limit", "said"),
    [
        ("mean_error", 2, 1, "q: mean error 2 (needed: below 1)"),
        ("mean_error", 0.9996, 1, "q: mean error 0.9996 (needed: below 1)"),
        ("accuracy", 2 / 3, 0.8, "q: accuracy 66.67% (needed: at least 80%)"),
        ("accuracy", 0.57, 0.57, "q: accuracy 57% (needed: at least 57%)"),
        ("completed", 7, 8, "Items done: 7 (needed: at least 8)"),
    ],
)
def test_a_finding_says_what_was_found_and_what_is_needed(check, value, limit, said):
    finding = {"check": check, "criterion": "q", "value": value, "limit": limit}
    assert describe_finding(finding) == said


def test_whoever_fails_sees_no_real_unit_and_cannot_retry(round, make_round):
    person, url = Person(CARELESS), link_for(round)
    assert person.work(url).notice == "failed"
    (result,) = results_of_round(round)
    assert (result.passed, result.why) == (False, "quality: largest error 2 (needed: at most 1)")

    person.errors = (0,) * 10
    assert person.work(link_for(round, result.annotator)).notice == "failed"
    later = make_round(name="later", screening={"gold": GOLD, "pool": "raters"})
    assert person.work(link_for(later, result.annotator)).notice == "not-qualified"
    bearer = {"Authorization": f"Bearer {url.split('/')[-2]}"}
    assert Client().get("/api/v1/work/task/", headers=bearer).status_code == 403
    assert "Plain sentence" not in person.open(url + "history/last/").html
    assert len(person.seen) == 10 and not Assignment.objects.exists()


def test_a_later_round_reuses_the_pool_and_a_manager_can_overrule(round, make_round):
    for errors in ((0,) * 10, CARELESS):
        Person(errors).work(link_for(round), tasks=1)
    member, failed = (result.annotator for result in results_of_round(round))
    later = make_round(name="later", screening={"pool": "raters"})
    person = Person()
    assert person.work(link_for(later, member)).notice == "finished"
    assert person.seen == person.real_units
    assert Person().work(link_for(later)).notice == "not-qualified"

    overrule_standing(pool=pool_of(later), pseudonym=failed, passed=True, reason="A bad gold item.")
    assert Person().work(link_for(later, failed)).notice == "finished"
    assert recruiting_facts(later)["screening"] == {
        "members": 2,
        "tested_elsewhere": 2,
        "pool": "raters",
        "gold_items": 10,
        "applied": 2,
        "passed": 1,
        "overruled": 1,
        "min_completed": 8,
        "mean_error_below": 1,
        "max_error": 1,
        "min_accuracy": None,
    }


def test_declining_stores_nothing_and_can_be_undone(make_round):
    person, url = Person(), link_for(make_round(screening={"consent": "We **keep** answers."}))
    assert "<strong>keep</strong>" in (consent := person.open(url)).html
    assert person.send(consent, consent="no").notice == "declined"
    assert not Admission.objects.exists()
    assert person.work(url).notice == "finished"


def test_the_first_answer_stands_and_an_empty_one_is_asked_again(round):
    person = Person()
    first = person.step(person.step(person.open(link_for(round))))
    assert person.send(first).response.status_code == 400 and not GoldAnswer.objects.exists()
    second = person.send(first, q_quality=4)
    assert person.send(first, q_quality=1).text == second.text == "Gold text 1."
    assert [answer.values for answer in GoldAnswer.objects.all()] == [{"quality": "4"}]


@pytest.mark.parametrize(("do", "value"), [("draft", 4), ("keep", 4), ("skip", 4), ("answer", 9)])
def test_what_is_not_yet_an_answer_stays_as_a_draft_until_there_is_one(round, do, value):
    person = Person()
    first = person.step(person.step(person.open(link_for(round))))
    person.send(first, do=do, q_quality=value)
    assert str(value) in Admission.objects.get().draft and not GoldAnswer.objects.exists()
    person.send(first, q_quality=2)
    assert Admission.objects.get().draft is None and GoldAnswer.objects.exists()


def test_a_test_page_is_the_same_whatever_the_gold_value(round):
    person = Person()
    page = person.step(person.step(person.open(link_for(round))))
    round.gold_items.update(answers={"quality": "4"}, feedback="Because.")
    assert person.open(page.action).html == page.html


def test_nobody_slips_past_the_test_while_the_round_is_not_open(make_round):
    round = make_round(launch=False, screening={"gold": GOLD})
    person, url = Person(CARELESS), link_for(round)
    assert person.open(url).notice == "not-launched"
    launch_round(round=round)
    pause_round(round=round)
    assert person.open(url).notice == "paused"
    launch_round(round=round)
    assert person.work(url).notice == "failed"


def test_practice_gives_feedback_and_is_not_marked(make_round):
    practice = [{"input": "Practice text.", "quality": 1, "feedback": "It is <b>broken</b>."}]
    round, person = make_round(screening={"gold": GOLD, "practice": practice}), Person(rating=4)
    feedback = person.step(person.step(person.open(link_for(round))))
    assert "You answered 4, but we expected 1." in feedback.html
    assert "It is &lt;b&gt;broken" in feedback.html
    assert person.work(feedback.action).notice == "finished"


def test_separate_screens_are_tested_apart_and_a_skip_drops_the_whole_item(make_round):
    gold = [
        {"input": f"Source {n}.", "output": f"Gold text {n}.", "similarity": "", **values}
        for n, item in enumerate(GOLD)
        for values in [dict.fromkeys(["fluency", "metaphoricity"], item["quality"])]
    ]
    round = make_round(2, ["free"], preset="paraphrase-1-4", screening={"gold": gold})
    person = Person((None, None, *[0] * 8))
    first = person.step(person.step(person.open(link_for(round))))
    assert first.questions == ["q_fluency"] and "Source 0." not in first.html
    assert person.work(first.action).notice == "finished"
    assert len(person.seen) - len(person.real_units) == 2 + 8 * 2
    assert results_of_round(round)[0].why.startswith("Items done: 8 (needed: at least 8); fluency")


@pytest.mark.parametrize(("wrong", "notice"), [(1, "finished"), (2, "failed")])
def test_choices_are_held_to_an_accuracy(make_round, wrong, notice):
    question = {"name": "label", "type": "choice", "prompt": "Is it?", "options": ["yes", "no"]}
    gold = [{"text": f"Known {n}.", "label": "No" if n < wrong else "YES"} for n in range(10)]
    round = make_round(questions=[question], screening={"gold": gold, "min_accuracy": 0.9})
    assert Person(rating="yes").work(link_for(round)).notice == notice


def test_hidden_gold_is_mixed_in_and_flagged_but_rejects_nobody(make_round):
    hidden = [{"input": f"Hidden {n}.", "quality": 1} for n in range(5)]
    screening = {"hidden_gold": hidden, "hidden_gold_every": 4, "min_seconds": 0}
    round = make_round(12, annotators_per_unit=2, screening=screening)
    people = [Person(rating=2), Person(rating=4)]
    for person in people:
        assert person.work(link_for(round)).notice == "finished"
        runs = [person.seen[start : start + 4] for start in range(0, 12, 4)]
        assert [sum(text.startswith("Hidden") for text in run) for run in runs] == [1, 1, 1]
        assert len(set(person.seen)) == len(person.seen)
    missed = [flag.annotator for flag in suspicions_of(round) if flag.sign == "missed_gold"]
    assert missed == ["simulated-002"]
    assert ratings_per_task(round) == {2: 12}
    assert not any("Hidden" in str(row) for row in judgments_table(round, everything=True)[1])


def test_speed_and_sameness_are_flagged_from_stored_answers(make_round):
    round = make_round(12)
    varied = [Person(), Person()]
    for person in varied:
        person.answer = lambda text: len(text) % 2 + 2
    for person in [*varied, Person(rating=1)]:
        person.work(link_for(round))
    Assignment.objects.update(seconds=20)
    Assignment.objects.filter(annotator__pseudonym="simulated-001").update(seconds=2)
    assert [(flag.annotator, flag.sign) for flag in suspicions_of(round)] == [
        ("simulated-001", "too_fast"),
        ("simulated-003", "always_alike"),
    ]
    assert ratings_per_task(round) == {3: 12}
