"""What the methods paragraph says of recruiting and pay."""

from datetime import timedelta

from django.db.models import F

from annotation.bundles.exporting import account_of
from annotation.bundles.writeup import document_of
from annotation.recruiting.fair_pay import quote_top_up, top_up
from annotation.recruiting.listings import public_url
from annotation.recruiting.models import Submission, Visit
from annotation.recruiting.reviews import approve_submissions, reject_submissions
from annotation.reports.loading import study_of_round
from annotation.rounds.people import invite
from annotation.stats.report import build_report
from tests.bundles.claims import Record, check, check_sheet
from tests.questionnaires.asking import ONLY_NATIVES, Respondent
from tests.recruiting.working import GOLD, Person, do_hits, do_study, let_pass, synced


def methods_of(round):
    account = account_of(round, build_report(study_of_round(round)))
    (section,) = document_of(account, "methods").sections
    record = Record(round, account.report)
    check(section.blocks[0].text, record)
    check_sheet(document_of(account, "datasheet").blocks(), record)
    return section.blocks[0].text


def test_a_marketplace_s_filters_screening_and_pay(prolific, make_round, publish):
    round = make_round(4, annotators_per_unit=1, screening={"gold": GOLD})
    screening = publish(round, "prolific", "screening", places=2, countries="US, IE")
    do_study(prolific, good := prolific.add_person())
    do_study(prolific, prolific.add_person(), Person((2,) * 10))
    synced(screening)
    rating = publish(round, "prolific", countries="US, IE")
    do_study(prolific, good)
    synced(rating)
    Visit.objects.update(started_at=F("finished_at") - timedelta(minutes=15))
    methods = methods_of(round)
    for said in (
        "Each annotator was simulated by a program, and none is a person.",
        "That was a sandbox or a simulation of the marketplace, with no real money.",
        "We recruited people located in US or IE, with an approval rate of at least 90% "
        "through Prolific.",
        "10 gold items, and had to complete at least 8, keep their mean error below 1 and make no "
        "error above 1; 1 of 2 passed.",
        "We paid 0.50 USD a task, which came to 8.00 USD an hour at the median pace.",
    ):
        assert methods.count(said) == 1
    assert "personal" not in methods and "TO FILL IN" not in methods

    top_up(campaign=rating, confirmed_total=quote_top_up(rating).total)
    assert "0.50 USD a task and promised a top-up" in methods_of(round)
    synced(rating)
    assert "0.50 USD a task and a top-up, which came to 10.00 USD an hour" in methods_of(round)


def test_an_open_link_is_named_though_nobody_finished(make_round, publish):
    campaign = publish(round := make_round(), "link")
    assert "personal" not in methods_of(round)
    Person().work(public_url(campaign), tasks=2)
    methods = methods_of(round)
    assert "We recruited people through an open link." in methods and "personal" not in methods
    assert "[TO FILL IN: what annotators were paid]" in methods
    assert "1 judged each item, apart from 2 of the 4 items that nobody judged." in methods

    Person().work(*invite(round=round, count=1).values())
    assert "open link. We invited 1 annotator by personal link." in methods_of(round)


def test_prolifics_further_filters_and_pay_for_unfinished_work(prolific, make_round, publish):
    round = make_round(["雨在唱歌。", "风在跳舞。"], annotators_per_unit=2, language="zh")
    campaign = publish(round, "prolific", filters="age=18..40", min_approved=10)
    whole, part = (prolific.add_person(languages=["Chinese"]) for _ in range(2))
    do_study(prolific, whole)
    Person().work(prolific.study_url(prolific.start(part, *prolific.studies_for(part))), tasks=1)
    prolific.advance(3600)
    let_pass(days=1)
    Visit.objects.exclude(finished_at=None).update(
        started_at=F("finished_at") - timedelta(minutes=6)
    )
    methods = synced(campaign) and methods_of(round)
    assert (
        "We recruited people fluent in Chinese, with an approval rate of at least 90%, with at "
        "least 10 approved submissions, filtered by age through Prolific."
    ) in methods
    assert (
        "We paid 1.00 USD a task, which came to 20.00 USD an hour at the median pace. "
        "Pay also went to 1 unfinished submission."
    ) in methods


def test_rewards_of_those_turned_away_are_no_pay_for_tasks(make_round, publish):
    campaign = publish(round := make_round(questionnaire=[ONLY_NATIVES]), "link", reward="2")
    for answer in ("no", "yes"):
        Respondent(native=answer).work(f"{public_url(campaign)}?worker={answer}")
    worked = Visit.objects.filter(participant__admitted=True)
    worked.update(started_at=F("finished_at") - timedelta(minutes=10))
    approve_submissions(campaign=campaign, ids=[each.pk for each in Submission.objects.all()])
    methods = synced(campaign) and methods_of(round)
    assert "0.50 USD a task, which came to 12.00 USD an hour" in methods


def test_mturks_filters_and_pay(mturk, make_round, publish):
    campaign = publish(round := make_round(2, annotators_per_unit=1), "mturk", countries="US")
    do_hits(mturk, [mturk.add_worker()])
    Visit.objects.update(started_at=F("finished_at") - timedelta(seconds=24))
    methods = synced(campaign) and methods_of(round)
    assert "in US, with an approval rate of at least 90% through Amazon Mechanical Turk." in methods
    assert "We paid 0.08 USD a task, which came to 12.00 USD an hour" in methods


def test_an_open_links_pay_is_stated_once_it_is_approved(make_round, publish):
    campaign = publish(round := make_round(), "link", reward="2")
    for _ in range(2):
        Person().work(public_url(campaign))
    Visit.objects.update(started_at=F("finished_at") - timedelta(minutes=10))
    assert "[TO FILL IN: what annotators were paid]" in methods_of(round)
    good, bad = Submission.objects.values_list("id", flat=True)
    approve_submissions(campaign=campaign, ids=[good])
    reject_submissions(campaign=campaign, ids=[bad], reason="A bot.")
    methods = synced(campaign) and methods_of(round)
    assert "We recruited people through an open link." in methods
    assert "0.50 USD a task, which came to 12.00 USD an hour" in methods
    assert "We rejected 1 submission." in methods
