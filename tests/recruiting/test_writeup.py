"""What the methods paragraph says of recruiting and pay."""

from datetime import timedelta

from django.db.models import F

from annotation.bundles.exporting import account_of
from annotation.bundles.writeup import document_of
from annotation.recruiting.fair_pay import quote_top_up, top_up
from annotation.recruiting.listings import public_url
from annotation.recruiting.models import Visit
from annotation.reports.loading import study_of_round
from annotation.rounds.people import invite
from annotation.stats.report import build_report
from tests.bundles.claims import Record, check, check_sheet
from tests.recruiting.working import GOLD, Person, do_study, synced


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
