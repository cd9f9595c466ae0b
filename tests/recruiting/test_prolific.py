from decimal import Decimal

import pytest

from annotation.recruiting import campaigns
from annotation.recruiting.bonuses import cancel_bonus
from annotation.recruiting.facts import recruiting_facts
from annotation.recruiting.fair_pay import pay_of
from annotation.recruiting.ledger import set_budget, spending_of
from annotation.recruiting.listings import advice_on
from annotation.recruiting.models import Bonus, Submission
from annotation.recruiting.reviews import approve_submissions, matching_ids, reject_submissions
from annotation.recruiting.sync import sync_campaign
from annotation.rounds.exclusions import exclude_annotator
from annotation.rounds.models import AnnotatorIdentity, Participant
from annotation.rounds.people import invite
from metaphorum.errors import InputError
from tests.recruiting.working import (
    GOLD,
    Person,
    assert_ledger_agrees,
    do_study,
    let_pass,
    ratings_per_task,
    skipper,
    synced,
)


def study_of(prolific):
    (study,) = prolific.studies.values()
    return study


def start(prolific):
    return prolific.start(prolific.add_person(), study_of(prolific))


def test_a_bundle_is_sized_to_the_pay(prolific, make_round, publish):
    publish(round := make_round(48, annotators_per_unit=2), "prolific")
    study, person = study_of(prolific), Person()
    # $2 buys 12 minutes at $10: two for reading, and 24 tasks of 25 s.
    assert (study.places, study.fields["estimated_completion_time"]) == (4, 12)
    assert spending_of(round).held == 1000 - prolific.balance == 4 * Decimal("2.67")
    do_study(prolific, prolific.add_person(), person)
    assert len(set(person.real_units)) == 24
    for traits in ({"country": "Germany"}, {"approval_rate": 89}):
        assert prolific.studies_for(prolific.add_person(**traits)) == []
    assert prolific.studies_for(prolific.add_person(country="New Zealand"))


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"reward": "0.08"}, r"least reward is 0\.40 USD"),
        ({"countries": "US, ZZ"}, "match to ZZ"),
        ({"countries": "UK"}, "is GB"),
        ({"languages": "cy"}, "match to Welsh"),
        ({"min_approved": 20_000}, r"within 0\.\.10000"),
        ({"filters": "height=2"}, "no filter “height”"),
        ({"filters": "age"}, "ID=LOW"),
        ({"filters": "age=40..20"}, r"within 18\.\.100"),
        ({"filters": "age=young"}, r"within 18\.\.100"),
        ({"filters": "approval_rate=95.."}, "another of the settings"),
        ({"filters": "first-language=Klingon"}, "no choice “Klingon”.*Chinese"),
        ({"content_warning_details": "Insults"}, "needs a content_warning"),
    ],
)
def test_what_prolific_would_refuse_is_refused_first(prolific, make_round, publish, given, cause):
    with pytest.raises(InputError, match=cause):
        publish(make_round(), "prolific", **given)
    assert not prolific.studies


def test_screening_pays_everyone_and_fills_the_group(prolific, make_round, publish):
    round = make_round(annotators_per_unit=1, screening={"gold": GOLD})
    screening = publish(round, "prolific", "screening", places=2)
    good, bad, failing = prolific.add_person(), prolific.add_person(), Person((2,) * 10)
    do_study(prolific, good)
    do_study(prolific, bad, failing)
    assert synced(screening).state == "finished" and failing.real_units == []
    assert prolific.earnings(bad) == prolific.earnings(good) == Decimal("1.17")
    rating = publish(round, "prolific")
    assert prolific.studies_for(bad) == prolific.studies_for(prolific.add_person()) == []
    do_study(prolific, good)
    assert synced(rating).state == "finished" and ratings_per_task(round) == {1: 4}
    campaigns.extend_campaign(campaign=screening, places=3)
    assert synced(screening) and prolific.studies_for(bad) == []
    assert len(prolific.studies_for(prolific.add_person())) == 1
    assert_ledger_agrees(round, prolific)


def test_a_small_pool_is_warned_of_and_can_take_part_again(prolific, make_round, publish):
    round = make_round(6, annotators_per_unit=2, screening={"gold": GOLD[:1]})
    screening = publish(round, "prolific", "screening", places=2)
    members = [do_study(prolific, prolific.add_person()).person for _ in range(2)]
    synced(screening)
    once = campaigns.draft_campaign(
        round=round, channel="prolific", settings={"tasks_per_person": 2}
    )
    (advice,) = advice_on(once, campaigns.quote_campaign(once))
    assert advice.startswith("This needs 6 people, and the pool “pilot” has 2")

    rating = publish(round, "prolific", tasks_per_person=2, submissions_per_person=3)
    for member in members * 3:
        do_study(prolific, member)
    assert synced(rating).state == "finished" and ratings_per_task(round) == {2: 6}
    assert_ledger_agrees(round, prolific)


def test_real_members_of_a_pool_are_no_use_to_a_simulated_campaign(prolific, make_round, publish):
    round = make_round(2, annotators_per_unit=1, screening={"gold": GOLD[:1]})
    screening = publish(round, "prolific", "screening", places=1)
    do_study(prolific, prolific.add_person())
    synced(screening)
    draft = campaigns.draft_campaign(round=round, channel="prolific")
    quote = campaigns.quote_campaign(draft)
    assert list(advice_on(draft, quote)) == []
    AnnotatorIdentity.objects.update(source="prolific")
    (advice,) = advice_on(draft, quote)
    assert "the pool “pilot” has 0 from this channel" in advice


def test_each_arrival_is_checked_against_the_api(prolific, make_round, publish):
    publish(make_round(), "prolific")
    work, other = start(prolific), prolific.add_person()
    for tampered in ({"PROLIFIC_PID": other.id}, {"SESSION_ID": "0" * 24}, {"SESSION_ID": ".."}):
        assert Person().open(prolific.study_url(work, **tampered)).notice == "bad-address"
    prolific.fail("submission", when="before", how="500")
    assert Person().open(prolific.study_url(work)).response.status_code == 503
    assert not Participant.objects.exists()
    first = Person().open(prolific.study_url(work))
    assert Person().open(prolific.study_url(work)).fields == first.fields
    assert Person().open(prolific.study_url(work, PROLIFIC_PID=other.id)).notice == "bad-address"


def test_a_shared_code_earns_nothing(prolific, make_round, publish):
    campaign = publish(round := make_round(), "prolific")
    honest, freeloader, quitter = (
        do_study(prolific, prolific.add_person()),
        start(prolific),
        start(prolific),
    )
    Person().work(prolific.study_url(quitter), tasks=1)
    for work in (freeloader, quitter):
        prolific.complete(work, honest.code)
    synced(campaign)
    statuses = [work.status for work in (honest, freeloader, quitter)]
    assert statuses == ["APPROVED", "AWAITING REVIEW", "AWAITING REVIEW"]
    assert freeloader.asked_to_return and not quitter.asked_to_return
    assert ratings_per_task(round) == {1: 4} and study_of(prolific).places == 4
    prolific.give_back(freeloader)

    approve_submissions(campaign=campaign, ids=[Submission.objects.get(match="unfinished").pk])
    assert synced(campaign) and ratings_per_task(round) == {1: 3, 2: 1}
    assert study_of(prolific).places == 4 and prolific.earnings(freeloader.person) == 0
    assert_ledger_agrees(round, prolific)


def test_returned_and_rejected_work_reopens(prolific, make_round, publish):
    round = make_round(6, annotators_per_unit=2)
    campaign = publish(round, "prolific", tasks_per_person=3, review="manual")
    returned, slow = start(prolific), start(prolific)
    for work in (returned, slow):
        Person(rating=1).work(prolific.study_url(work), tasks=2)
    do_study(prolific, prolific.add_person())
    do_study(prolific, prolific.add_person(), Person(rating=1))
    prolific.give_back(returned)
    # This one comes before any sync has seen the return.
    do_study(prolific, prolific.add_person())
    prolific.give_back(slow)
    synced(campaign)
    assert Person().open(prolific.study_url(slow)).notice == "over"
    careless = Submission.objects.filter(
        status="submitted", visit__participant__assignments__judgments__value="1"
    )
    reject_submissions(campaign=campaign, ids=[careless[0].pk], reason="Always 1.")
    synced(campaign)
    for _ in range(2):
        do_study(prolific, prolific.add_person())
    waiting = synced(campaign) and Submission.objects.filter(status="submitted")
    approve_submissions(campaign=campaign, ids=[submission.pk for submission in waiting])
    assert synced(campaign).state == "finished" and ratings_per_task(round) == {2: 6}
    assert (study_of(prolific).places, study_of(prolific).shown_status) == (4, "COMPLETED")
    # Two of three tasks earn 1.75, and 0.58 in fees.
    spent = 4 * Decimal("2.67") + 2 * Decimal("2.33")
    assert spending_of(round).spent == 1000 - prolific.balance == spent


def late_work(prolific, campaign):
    work = start(prolific)
    work.code = Person().work(prolific.study_url(work)).code
    prolific.advance(3600)
    assert synced(campaign) and work.status == "TIMED-OUT"
    return work


def test_work_finished_after_the_time_out_counts_and_is_paid_once(prolific, make_round, publish):
    campaign = publish(round := make_round(annotators_per_unit=2), "prolific")
    work = late_work(prolific, campaign)
    let_pass(days=1)
    assert synced(campaign) and prolific.earnings(work.person) == 2
    work.status, ids = "AWAITING REVIEW", [Submission.objects.get().pk]
    sync_campaign(campaign=campaign)
    assert "pays it again" in campaign.problems[0] and matching_ids(campaign) == []
    with pytest.raises(InputError, match="pay it twice"):
        approve_submissions(campaign=campaign, ids=ids)
    reject_submissions(campaign=campaign, ids=ids, reason="It was paid as a bonus.")
    assert synced(campaign) and prolific.earnings(work.person) == 2
    assert ratings_per_task(round) == {1: 4} and pay_of(campaign).submissions == 1


def test_late_work_whose_bonus_was_cancelled_is_not_counted_as_paid(prolific, make_round, publish):
    campaign = publish(round := make_round(annotators_per_unit=2), "prolific")
    late_work(prolific, campaign)
    assert pay_of(campaign).submissions == 1
    cancel_bonus(campaign=campaign, bonus_id=Bonus.objects.get().pk)
    (facts,) = recruiting_facts(round)["campaigns"]
    assert pay_of(campaign) is None and facts["pay_per_task"] is None


@pytest.mark.parametrize("status", ["AWAITING REVIEW", "APPROVED"])
def test_late_work_that_is_handed_in_gets_no_bonus(prolific, make_round, publish, status):
    campaign = publish(round := make_round(annotators_per_unit=1), "prolific", review="manual")
    work = late_work(prolific, campaign)
    assert campaign.state == "finished" and prolific.earnings(work.person) == 0
    work.status = status
    let_pass(days=1)
    approve_submissions(campaign=synced(campaign), ids=[Submission.objects.get().pk])
    assert synced(campaign) and prolific.earnings(work.person) == spending_of(round).paid == 2
    assert ratings_per_task(round) == {1: 4} and not campaign.sync_due


def test_a_mostly_skipped_bundle_waits_for_a_manager(prolific, make_round, publish):
    campaign = publish(round := make_round(annotators_per_unit=2), "prolific")
    most, half = (do_study(prolific, prolific.add_person(), skipper(n)) for n in (1, 2))
    synced(campaign)
    assert (most.status, half.status) == ("AWAITING REVIEW", "APPROVED")
    assert matching_ids(campaign) == [] and ratings_per_task(round) == {1: 2, 0: 2}
    approve_submissions(campaign=campaign, ids=[Submission.objects.get(match="skipped").pk])
    assert synced(campaign) and ratings_per_task(round) == {2: 1, 1: 1, 0: 2}


def test_a_second_bundle_never_passes_the_cap(prolific, make_round, publish):
    round = make_round(6, annotators_per_unit=1, max_tasks_per_annotator=3)
    campaign = publish(round, "prolific", tasks_per_person=2, submissions_per_person=2)
    eager, patient = (do_study(prolific, prolific.add_person()).person for _ in range(2))
    again = prolific.start(eager, study_of(prolific))
    assert Person().open(prolific.study_url(again)).notice == "no-work"
    prolific.give_back(again)
    assert synced(campaign) and prolific.studies_for(patient) == []
    assert prolific.studies_for(prolific.add_person())


def test_a_study_pauses_without_work_and_grows_with_it(prolific, make_round, publish):
    campaign = publish(round := make_round(annotators_per_unit=2), "prolific", budget="5.34")
    work, study = start(prolific), study_of(prolific)
    code = Person().work(prolific.study_url(work)).code
    [(invited, link)] = invite(round=round, count=1, simulated=True).items()
    Person().work(link)
    too_late = start(prolific)
    assert Person().open(prolific.study_url(too_late)).notice == "no-work"
    prolific.give_back(too_late)
    assert synced(campaign) and study.status == "PAUSED"

    prolific.complete(work, code)
    exclude_annotator(round=round, pseudonym=invited, reason="A bot.")
    assert synced(campaign) and (study.status, study.places) == ("ACTIVE", 2)
    exclude_annotator(round=round, pseudonym="simulated-001", reason="A bot.")
    sync_campaign(campaign=campaign)
    assert "Raise the budget" in campaign.problems[0] and study.places == 2
    set_budget(round=round, limit="20")
    assert synced(campaign) and study.places == 3
    assert_ledger_agrees(round, prolific)


def test_pausing_and_stopping_let_started_work_finish(prolific, make_round, publish):
    campaign = publish(round := make_round(), "prolific")
    work, study = start(prolific), study_of(prolific)
    campaigns.pause_campaign(campaign=campaign)
    assert synced(campaign) and study.status == "PAUSED"
    campaigns.resume_campaign(campaign=campaign)
    assert synced(campaign) and study.status == "ACTIVE"
    campaigns.stop_campaign(campaign=campaign)
    assert (synced(campaign).state, study.status) == ("stopping", "PAUSED")
    prolific.complete(work, Person().work(prolific.study_url(work)).code)
    assert synced(campaign).state == "finished" and work.status == "APPROVED"
    assert spending_of(round).held == 0
    assert_ledger_agrees(round, prolific)


def test_what_was_done_on_prolifics_own_site_is_respected(prolific, make_round, publish):
    campaign, study = publish(make_round(), "prolific"), study_of(prolific)
    study.status = "PAUSED"
    assert (synced(campaign).state, campaign.paused_there, study.status) == (
        "paused",
        True,
        "PAUSED",
    )
    study.status = "ACTIVE"
    assert (synced(campaign).state, study.status) == ("running", "ACTIVE")
    study.status = "PAUSED"
    campaigns.resume_campaign(campaign=synced(campaign))
    assert (synced(campaign).state, study.status) == ("running", "ACTIVE")
    study.status = "COMPLETED"
    assert synced(synced(campaign)).state == "finished" and len(prolific.studies) == 1


def test_a_full_study_is_stopped_only_if_it_opens_again(prolific, make_round, publish):
    campaign = publish(make_round(annotators_per_unit=1), "prolific", review="manual")
    do_study(prolific, prolific.add_person())
    campaigns.stop_campaign(campaign=campaign)
    study = study_of(prolific)
    assert (synced(campaign).state, study.shown_status) == ("finished", "AWAITING REVIEW")
    reject_submissions(campaign=campaign, ids=[Submission.objects.get().pk], reason="A bot.")
    assert synced(campaign) and study.status == "COMPLETED" and not campaign.sync_due


@pytest.mark.parametrize("times", [1, 2])
def test_a_follow_up_study_remembers_who_has_taken_part(prolific, make_round, publish, times):
    round = make_round(6, annotators_per_unit=1)
    campaign = publish(round, "prolific", tasks_per_person=2, submissions_per_person=times)
    people = [do_study(prolific, prolific.add_person()).person for _ in range(2)]
    do_study(prolific, prolific.add_person(), skipper(1))
    exclude_annotator(round=round, pseudonym="simulated-002", reason="A bot.")
    assert synced(campaign) and len(prolific.studies) == 2
    if times == 2:
        do_study(prolific, people[0])
        again = prolific.start(people[0], *prolific.studies_for(people[0]))
        assert Person().open(prolific.study_url(again)).notice == "no-work"
        prolific.give_back(again)
    assert synced(campaign) and prolific.studies_for(people[0]) == []
    assert prolific.studies_for(prolific.add_person())


def test_the_rounds_language_sets_the_title_and_who_may_come(prolific, make_round, publish):
    publish(make_round(["雨在唱歌。"], language="zh-Hans"), "prolific")
    assert study_of(prolific).fields["name"] == "Rate short sentences in Chinese"
    assert prolific.studies_for(prolific.add_person(country="China", languages=["Mandarin"]))
    assert prolific.studies_for(prolific.add_person()) == []


def test_a_translation_needs_both_languages(prolific, make_round, publish):
    publish(make_round(1, ["a"], language="de", input_language="pl"), "prolific")
    for languages, is_offered in [(["German"], 0), (["Polish"], 0), (["Polish", "German"], 1)]:
        assert len(prolific.studies_for(prolific.add_person(languages=languages))) == is_offered


def test_foreign_texts_with_no_language_are_warned_of(prolific, make_round):
    round = make_round(["雨在唱歌。"])
    set_budget(round=round, limit="50")
    draft = campaigns.draft_campaign(round=round, channel="prolific")
    (advice,) = advice_on(draft, campaigns.quote_campaign(draft))
    assert "not in English" in advice and draft.settings["countries"] == []


def test_further_filters_and_a_content_warning_are_sent(prolific, make_round, publish):
    warning = {"content_warning": "explicit", "content_warning_details": "Insults"}
    filters = "age=..40; first-language = polish|26"
    publish(make_round(), "prolific", filters=filters, min_approved=10, **warning)
    fields = study_of(prolific).fields
    assert (fields["content_warnings"], fields["content_warning_details"]) == (
        ["explicit"],
        "Insults",
    )
    assert {"filter_id": "approval_numbers", "selected_range": {"lower": 10}} in fields["filters"]
    assert prolific.studies_for(prolific.add_person(languages=["German"]))
    for traits in ({"languages": ["Polish"], "age": 41}, {"languages": ["English", "Polish"]}):
        assert prolific.studies_for(prolific.add_person(**traits)) == []
