from datetime import timedelta
from decimal import Decimal
from unittest.mock import patch

import pytest
from django.db.models import F

from annotation.recruiting import campaigns
from annotation.recruiting.bonuses import grant_bonus
from annotation.recruiting.fair_pay import pay_of, quote_top_up, top_up
from annotation.recruiting.ledger import set_budget, spending_of
from annotation.recruiting.models import Admission, Submission, Visit
from annotation.recruiting.reviews import approve_submissions, reject_submissions
from annotation.recruiting.screening.pools import overrule_standing, pool_of
from annotation.recruiting.sync import sync_campaign
from annotation.recruiting.sync_schedule import sync_due_campaigns
from annotation.rounds.exclusions import exclude_annotator
from annotation.rounds.lifecycle import close_round, launch_round, pause_round
from annotation.rounds.models import Annotator, Participant
from annotation.rounds.people import invite
from metaphorum.errors import InputError
from tests.recruiting.working import (
    GOLD,
    Person,
    assert_ledger_agrees,
    do_hit,
    do_hits,
    ratings_per_task,
    skipper,
    synced,
)


def only(found):
    (one,) = found.values() if isinstance(found, dict) else found
    return one


def id_of(assignment):
    return Submission.objects.get(remote_id=assignment.id).pk


def test_the_papers_defaults_cost_fifty_cents_a_hit(mturk, make_round, publish):
    campaign = publish(round := make_round(4, annotators_per_unit=5), "mturk")
    assert [(hit.fields["Reward"], hit.places) for hit in mturk.hits.values()] == [("0.08", 5)] * 4
    assert spending_of(round).held == 1000 - mturk.balance == Decimal("2.00")
    assert campaign.simulated
    for traits in ({"country": "DE"}, {"approval_rate": 89}):
        assert mturk.hits_for(mturk.add_worker(**traits)) == []


def test_a_worker_who_accepts_finds_work_that_nobody_else_can_take(mturk, make_round, publish):
    round = make_round(3, annotators_per_unit=1)
    campaign = publish(round, "mturk", tasks_per_hit=3)
    assert Person().work(only(invite(round=round, count=1))).notice == "nothing-free"
    do_hit(mturk, worker := mturk.add_worker(), only(mturk.hits))
    assert ratings_per_task(round) == {0: 3}
    sync_due_campaigns()
    assert ratings_per_task(round) == {1: 3} and mturk.earnings(worker) == Decimal("0.08")
    campaign.refresh_from_db()
    assert (campaign.state, campaign.sync_due, spending_of(round).held) == ("finished", False, 0)
    assert Annotator.objects.get(identities__external_id=worker.id).simulated


def test_a_preview_allocates_nothing_and_only_mturk_may_frame_it(mturk, make_round, publish):
    round = make_round(guidelines="Be fair.", screening={"gold": GOLD})
    publish(round, "mturk", "screening")
    preview = Person().open(mturk.frame_url(hit := only(mturk.hits)))
    assert "Be fair." in preview.html and "Gold text" not in preview.html
    assert not Participant.objects.exists()
    inside = Person().open(mturk.frame_url(hit, mturk.accept(mturk.add_worker(), hit)))
    for response in (preview.response, inside.response):
        assert f"frame-ancestors {mturk.origin}" in response["Content-Security-Policy"]
        assert "X-Frame-Options" not in response and not response.cookies
    invited = Person().open(only(invite(round=round, count=1))).response
    assert "frame-ancestors 'none'" in invited["Content-Security-Policy"]


@pytest.mark.parametrize(
    "tampered",
    [{"turkSubmitTo": "http://localhost:1"}, {"hitId": "OTHER"}, {"workerId": "<a>"}],
)
def test_a_tampered_address_is_refused(mturk, make_round, publish, tampered):
    publish(make_round(1), "mturk")
    work = mturk.accept(mturk.add_worker(), hit := only(mturk.hits))
    assert Person().open(mturk.frame_url(hit, work, **tampered)).response.status_code == 400
    assert Person().open(mturk.frame_url(hit, work, turkSubmitTo=mturk.origin + "/")).questions
    assert Participant.objects.count() == 1


def test_a_forged_worker_id_earns_nothing_and_its_answers_do_not_count(mturk, make_round, publish):
    campaign = publish(round := make_round(1, annotators_per_unit=2), "mturk")
    forger, victim, other = (mturk.add_worker() for _ in range(3))
    forged = mturk.accept(forger, hit := only(mturk.hits))
    page = Person(rating=1).work(mturk.frame_url(hit, forged, workerId=victim.id))
    mturk.submit(forged, page.fields)
    # This one never accepted the HIT at all.
    Person(rating=1).work(mturk.frame_url(hit, forged, workerId=other.id, assignmentId="MADEUP"))
    synced(campaign)
    assert forged.status == "Rejected" and ratings_per_task(round) == {0: 1}

    do_hits(mturk, [victim, other])
    assert synced(campaign).state == "finished" and ratings_per_task(round) == {2: 1}
    counted = round.participants.filter(assignments__state="counted")
    assert set(counted.values_list("assignments__judgments__value", flat=True)) == {"3"}
    assert [mturk.earnings(each) * 100 for each in (forger, victim, other)] == [0, 8, 8]
    assert_ledger_agrees(round, mturk)


def test_a_borrowed_receipt_or_unfinished_work_earns_nothing(mturk, make_round, publish):
    campaign = publish(round := make_round(2), "mturk", tasks_per_hit=2)
    honest, borrower, quitter = (
        mturk.accept(mturk.add_worker(), only(mturk.hits)) for _ in range(3)
    )
    receipt = Person().work(mturk.frame_url(honest.hit, honest)).fields
    Person().work(mturk.frame_url(honest.hit, quitter), tasks=1)
    for work in (honest, borrower, quitter):
        mturk.submit(work, receipt)
    synced(campaign)
    assert [each.status for each in (honest, borrower, quitter)] == ["Approved"] + ["Rejected"] * 2
    assert ratings_per_task(round) == {1: 2}


def test_nobody_can_pass_or_fail_the_test_for_another(mturk, make_round, publish):
    campaign = publish(round := make_round(screening={"gold": GOLD}), "mturk", "screening")
    hit, forger, victim = only(mturk.hits), mturk.add_worker(), mturk.add_worker()
    forged = mturk.accept(forger, hit)
    page = Person((2,) * 10).work(mturk.frame_url(hit, forged, workerId=victim.id))
    mturk.submit(forged, page.fields)
    synced(campaign)
    assert not pool_of(round).standings.exists()
    do_hit(mturk, victim, hit)
    synced(campaign)
    assert only(pool_of(round).standings.all()).passed and not forger.qualifications


def test_the_pool_decides_who_sees_rating_hits(mturk, make_round, publish):
    round = make_round(2, screening={"gold": GOLD})
    screening, rating = publish(round, "mturk", "screening"), publish(round, "mturk")
    good, bad = mturk.add_worker(), mturk.add_worker()
    do_hit(mturk, good, only(mturk.hits_for(good)))
    do_hit(mturk, bad, only(mturk.hits_for(bad)), Person((2,) * 10))
    synced(screening)
    assert mturk.earnings(bad) == mturk.earnings(good) > 0
    assert mturk.hits_for(bad) == []
    first, second = mturk.hits_for(good)
    work = mturk.accept(good, first)
    assert Person().open(mturk.frame_url(first, work, workerId=bad.id)).notice == "not-qualified"
    assert Person().open(mturk.frame_url(first, work)).questions, "They have consented before."
    assert Admission.objects.values("consented_at").distinct().count() == 2

    overrule_standing(pool=pool_of(round), pseudonym="simulated-001", passed=False, reason="Rude.")
    synced(rating)
    assert second not in mturk.hits_for(good)


def test_replacements_that_would_reach_ten_go_into_a_new_hit(mturk, make_round, publish):
    campaign = publish(round := make_round(1, annotators_per_unit=5), "mturk", review="manual")
    first = only(mturk.hits)

    def review(rejected, approved):
        work = do_hits(mturk, [mturk.add_worker() for _ in range(rejected + approved)])
        ids = [id_of(each) for each in synced(campaign) and work]
        reject_submissions(campaign=campaign, ids=ids[:rejected], reason="Random answers.")
        if approved:
            approve_submissions(campaign=campaign, ids=ids[rejected:])
        synced(campaign)
        assert_ledger_agrees(round, mturk)
        return work

    *_, kept = review(rejected=4, approved=1)
    assert (first.places, len(mturk.hits)) == (9, 1)
    rejected, *_ = review(rejected=2, approved=2)
    assert rejected.feedback == "Random answers." and ratings_per_task(round) == {3: 1}
    assert [hit.places for hit in mturk.hits.values()] == [9, 2]
    assert mturk.hits_for(kept.worker) == []
    do_hits(mturk, [mturk.add_worker(), mturk.add_worker()])
    mturk.advance(31 * 86_400)
    assert synced(campaign).state == "finished" and ratings_per_task(round) == {5: 1}
    assert spending_of(round).spent == 1000 - mturk.balance == Decimal("0.50")


def test_a_rejection_can_be_overturned(mturk, make_round, publish):
    campaign = publish(round := make_round(1), "mturk", review="manual")
    work = do_hit(mturk, mturk.add_worker(), only(mturk.hits))
    reject_submissions(campaign=synced(campaign), ids=[id_of(work)], reason="A mistake.")
    assert synced(campaign) and ratings_per_task(round) == {0: 1}
    approve_submissions(campaign=campaign, ids=[id_of(work)])
    assert synced(campaign) and ratings_per_task(round) == {1: 1} and work.status == "Approved"
    assert_ledger_agrees(round, mturk)


def test_skipped_and_excluded_work_is_offered_again_to_others(mturk, make_round, publish):
    campaign = publish(round := make_round(2, annotators_per_unit=2), "mturk", tasks_per_hit=2)
    picky, answers = Person(), iter([None, 2])
    picky.answer = lambda _text: next(answers)
    choosy, excluded = mturk.add_worker(), mturk.add_worker()
    do_hit(mturk, choosy, only(mturk.hits), picky)
    do_hit(mturk, excluded, only(mturk.hits))
    exclude_annotator(round=round, pseudonym="simulated-002", reason="A bot.")
    synced(campaign)
    assert mturk.hits_for(choosy) == mturk.hits_for(excluded) == []
    do_hits(mturk, [mturk.add_worker(), mturk.add_worker()])
    assert synced(campaign).state == "finished" and ratings_per_task(round) == {2: 2}
    assert_ledger_agrees(round, mturk)


def test_a_hit_with_every_task_skipped_waits_for_a_manager(mturk, make_round, publish):
    campaign = publish(make_round(1), "mturk")
    work = do_hit(mturk, mturk.add_worker(), only(mturk.hits), Person(rating=None))
    assert synced(campaign) and (work.status, Submission.objects.get().match) == (
        "Submitted",
        "empty",
    )


@pytest.mark.parametrize("end", ["stop", "close"])
def test_work_that_arrives_after_the_end_is_paid(mturk, make_round, publish, end):
    campaign = publish(round := make_round(1), "mturk")
    late = mturk.accept(mturk.add_worker(), hit := only(mturk.hits))
    campaigns.stop_campaign(campaign=campaign) if end == "stop" else close_round(round=round)
    assert synced(campaign).state == "stopping" and mturk.hits_for(mturk.add_worker()) == []
    mturk.submit(late, Person().work(mturk.frame_url(hit, late)).fields)
    assert synced(campaign).state == "finished" and late.status == "Approved"
    assert ratings_per_task(round) == {1: 1} and spending_of(round).held == 0
    assert_ledger_agrees(round, mturk)


def test_pausing_withdraws_hits_and_extending_prolongs_them(mturk, make_round, publish):
    campaign, worker = publish(round := make_round(1), "mturk", days=1), mturk.add_worker()
    for withdraw, restore in [
        (lambda: campaigns.pause_campaign(campaign=campaign), campaigns.resume_campaign),
        (lambda: pause_round(round=round), lambda **_: launch_round(round=round)),
    ]:
        withdraw()
        assert synced(campaign) and mturk.hits_for(worker) == []
        restore(campaign=campaign)
        assert synced(campaign) and len(mturk.hits_for(worker)) == 1
    campaigns.extend_campaign(campaign=campaign, days=2)
    synced(campaign)
    mturk.advance(2 * 86_400)
    assert len(mturk.hits_for(worker)) == len(mturk.hits) == 1


def test_a_screening_hit_grows_and_nobody_takes_it_twice(mturk, make_round, publish):
    round = make_round(screening={"gold": GOLD[:1]})
    campaign = publish(round, "mturk", "screening", places=1, reward="1.00")
    for _ in range(2):
        campaigns.extend_campaign(campaign=campaign, places=2)
    assert synced(campaign) and only(mturk.hits).places == 2
    tested = [mturk.add_worker(), mturk.add_worker()]
    do_hits(mturk, tested)
    assert synced(campaign).state == "finished"
    campaigns.extend_campaign(campaign=campaign, places=12)
    assert synced(campaign) and [hit.places for hit in mturk.hits.values()] == [2, 10]
    assert mturk.hits_for(tested[0]) == []
    assert_ledger_agrees(round, mturk)


def test_a_top_up_brings_everyone_to_the_target_once(mturk, make_round, publish):
    campaign = publish(round := make_round(2), "mturk")
    do_hits(mturk, workers := [mturk.add_worker() for _ in range(3)])
    synced(campaign)
    for visit, seconds in zip(Visit.objects.all(), [20, 30, 36, 36, 50, 93], strict=True):
        Visit.objects.filter(pk=visit.pk).update(
            started_at=F("finished_at") - timedelta(seconds=seconds)
        )
    assert (pay_of(campaign).median_seconds, pay_of(campaign).hourly) == (36, Decimal("8.00"))
    # Two HITs of 36 s are worth $0.20, so two workers lack $0.04, with a fee of $0.01.
    # The third took 143 s, and lacks $0.24, with a fee of $0.05.
    assert quote_top_up(campaign).total == Decimal("0.39")
    with pytest.raises(InputError, match=r"now 0\.39"):
        top_up(campaign=campaign, confirmed_total="0.38")
    top_up(campaign=campaign, confirmed_total="0.39")
    with pytest.raises(InputError, match="Nobody"):
        top_up(campaign=campaign, confirmed_total="0.39")
    assert pay_of(synced(campaign)).hourly == 10
    assert [mturk.earnings(worker) * 100 for worker in workers] == [20, 20, 40]
    assert_ledger_agrees(round, mturk)


def test_the_budget_is_hard(mturk, make_round, publish):
    round = make_round(2, annotators_per_unit=1)
    with pytest.raises(InputError, match=r"needs 0\.20 USD, and 0\.19"):
        publish(round, "mturk", budget="0.19")
    campaign = publish(round, "mturk", budget="0.20")
    with pytest.raises(InputError, match="promised already"):
        set_budget(round=round, limit="0.19")
    work = do_hit(mturk, worker := mturk.add_worker(), mturk.hits_for(worker)[0])
    with pytest.raises(InputError, match="Raise the budget"):
        grant_bonus(campaign=synced(campaign), ids=[id_of(work)], amount="0.01", reason="Thanks.")
    exclude_annotator(round=round, pseudonym="simulated-001", reason="A bot.")
    sync_campaign(campaign=campaign)
    assert "Raise the budget" in only(campaign.problems) and len(mturk.hits) == 2
    set_budget(round=round, limit="0.30")
    assert synced(campaign) and len(mturk.hits) == 3


def test_nothing_is_published_without_consent_funds_and_an_address(
    mturk, make_round, publish, settings, monkeypatch
):
    round, working_address = make_round(1), settings.BASE_URL
    set_budget(round=round, limit="5")
    draft = campaigns.draft_campaign(round=round, channel="mturk")

    def refused(cause, total="0.30"):
        with pytest.raises(InputError, match=cause):
            campaigns.publish_campaign(campaign=draft, confirmed_total=total)

    refused(r"cost is now 0\.30", total="0.29")
    settings.BASE_URL = mturk.origin
    refused("not as this site")
    settings.BASE_URL = "http://study.invalid"
    refused("public https://")
    settings.BASE_URL, mturk.funds = working_address, Decimal("0.29")
    refused("Add funds")
    monkeypatch.setenv("METAPHORUM_PAYING_PROJECTS", "another")
    refused("may not spend")
    assert not sync_campaign(campaign=draft) and not mturk.hits


def test_only_listed_projects_spend_the_sites_money(mturk, make_round, publish, monkeypatch):
    campaign = publish(make_round(1), "mturk")
    work = do_hit(mturk, mturk.add_worker(), only(mturk.hits))
    monkeypatch.delenv("METAPHORUM_PAYING_PROJECTS")
    assert synced(campaign) and work.status == "Approved", "What is owed is still paid."
    for spend in (
        lambda: publish(make_round(1, name="another"), "mturk"),
        lambda: campaigns.extend_campaign(campaign=campaign, days=1),
        lambda: grant_bonus(campaign=campaign, ids=[id_of(work)], amount="1", reason="Thanks."),
    ):
        with pytest.raises(InputError, match="may not spend"):
            spend()


def test_no_hit_takes_a_worker_past_the_cap(mturk, make_round, publish):
    round = make_round(6, annotators_per_unit=1, max_tasks_per_annotator=3)
    campaign, worker = publish(round, "mturk", tasks_per_hit=2), mturk.add_worker()
    first, second, _third = mturk.hits_for(worker)
    do_hit(mturk, worker, first)
    accepted = mturk.accept(worker, second)
    assert synced(campaign) and mturk.hits_for(worker) == []
    assert Person().open(mturk.frame_url(second, accepted)).notice == "no-work"

    small = make_round(4, name="small", max_tasks_per_annotator=2)
    postings = publish(small, "mturk", tasks_per_hit=4).postings
    assert [posting.bundle_size for posting in postings.all()] == [2, 2]


def test_answering_only_hidden_gold_is_answering_no_task(mturk, make_round, publish):
    screening = {"hidden_gold": [{"input": "Hidden text.", "quality": 3}], "hidden_gold_every": 2}
    campaign, person = publish(make_round(1, screening=screening), "mturk"), skipper(0)
    work = mturk.accept(mturk.add_worker(), hit := only(mturk.hits))
    with patch("random.Random.randrange", return_value=0):
        mturk.submit(work, person.work(mturk.frame_url(hit, work)).fields)
    assert "Hidden text." in person.seen
    assert synced(campaign) and Submission.objects.get().match == "empty"


def test_qualifications_name_no_round_pool_or_project(mturk, make_round, publish):
    round = make_round(1, name="bart-vs-t5", screening={"gold": GOLD})
    publish(round, "mturk", "screening")
    publish(round, "mturk")
    names = " ".join(mturk.qualifications.values())
    assert len(mturk.qualifications) == 3 and "bart" not in names and "study" not in names
