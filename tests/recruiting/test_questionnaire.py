"""The questionnaire on each channel."""

import json
from datetime import timedelta
from urllib.parse import parse_qs, urlsplit

import pytest
from django.db.models import F

from annotation.recruiting.fair_pay import pay_of
from annotation.recruiting.ledger import set_budget, spending_of
from annotation.recruiting.listings import public_url, submissions_table
from annotation.recruiting.models import Standing, Submission, Visit
from annotation.recruiting.reviews import approve_submissions
from annotation.recruiting.sync import sync_campaign
from annotation.rounds.lifecycle import close_round
from tests.questionnaires.asking import NATIVE, ONLY_NATIVES, REMARKS, Respondent, stored
from tests.recruiting.working import GOLD, ratings_per_task, synced


def test_an_open_link_gives_the_code_first_and_pays_those_turned_away(make_round, publish):
    round = make_round(2, annotators_per_unit=1, questionnaire=[ONLY_NATIVES, REMARKS])
    campaign = publish(round, "link", places=3, reward="1.00")
    url = f"/join/{campaign.postings.get().token}/"
    refused = Respondent(native="no").work(url + "?worker=1")
    assert refused.code and "looking for other participants" in refused.html
    assert "Any remarks?" not in refused.html and "Your time counts" in refused.html

    page = (person := Respondent(native="yes")).work(url)
    assert page.html.index(page.code) < page.html.index("Any remarks?")
    assert list(Submission.objects.values_list("match", flat=True)) == ["complete"] * 2
    assert person.send(page).code == person.send(page, q_remarks="None.").code == page.code
    assert stored(round) == [{"native": "no"}, {"native": "yes"}, {"remarks": "None."}]


@pytest.mark.parametrize("budget", ["2", "1"])
def test_those_turned_away_use_no_place_of_an_open_link(make_round, publish, budget):
    round = make_round(2, annotators_per_unit=1, questionnaire=[ONLY_NATIVES])
    campaign = publish(round, "link", places=1, reward="1.00", budget=budget)
    url = public_url(campaign)
    assert Respondent(native="no").work(url + "?worker=1").code
    approve_submissions(campaign=campaign, ids=[Submission.objects.get().pk])
    if budget == "1":
        sync_campaign(campaign=campaign)
        assert campaign.state == "running" and "Raise the budget" in campaign.problems[0]
        assert Respondent(native="yes").work(url + "?worker=2").notice == "closed"
        set_budget(round=round, limit="2")
    assert Respondent(native="yes").work(url + "?worker=2").code
    approve_submissions(campaign=campaign, ids=[each.pk for each in Submission.objects.all()])
    assert synced(campaign).state == "finished" and ratings_per_task(round) == {1: 2}
    assert (spending_of(round).paid, spending_of(round).left) == (2, 0)


def test_being_turned_away_without_an_id_earns_no_paid_code(make_round, publish):
    round = make_round(2, questionnaire=[ONLY_NATIVES], screening={"consent": "Agree?"})
    campaign = publish(round, "link", places=1, reward="1.00", budget="1")
    url, person = public_url(campaign), Respondent(native="no")
    pages = [each.work(url) for each in (person, person, Respondent(native="no"))]
    assert [(page.notice, page.code) for page in pages] == [("turned-away", None)] * 3
    code = Respondent(native="yes").work(url).code
    close_round(round=round)
    assert person.open(pages[1].response.wsgi_request.path).code is None
    assert synced(campaign) and Submission.objects.get().remote_id == code


def test_prolific_pays_whoever_is_turned_away_or_ignores_the_last_questions(
    prolific, make_round, publish
):
    round = make_round(2, annotators_per_unit=2, questionnaire=[ONLY_NATIVES, REMARKS])
    campaign = publish(round, "prolific", review="automatic")
    for answer in ("no", "yes"):
        worker = prolific.add_person()
        work = prolific.start(worker, prolific.studies_for(worker)[0])
        page = Respondent(native=answer).work(prolific.study_url(work))
        assert ("Any remarks?" in page.html) == (answer == "yes")
        prolific.complete(work, parse_qs(urlsplit(page.link).query)["cc"][0])
    synced(synced(campaign))
    assert list(Submission.objects.values_list("status", flat=True)) == ["approved"] * 2
    assert ratings_per_task(round) == {1: 2}


def accept(mturk, worker, hit):
    assignment = mturk.accept(worker, hit)
    return assignment, mturk.frame_url(hit, assignment)


def test_a_worker_is_asked_once_over_many_hits(mturk, make_round, publish):
    round = make_round(4, annotators_per_unit=1, questionnaire=[NATIVE, REMARKS])
    publish(round, "mturk", tasks_per_hit=2)
    worker = mturk.add_worker()
    person, (first, second) = Respondent(native="yes"), mturk.hits_for(worker)
    page = person.work(url := accept(mturk, worker, first)[1])
    assert page.action.endswith("/externalSubmit") and "Any remarks?" in page.html
    own = page.response.wsgi_request.path
    person.client.post(own, {"questionnaire": "after", "q_remarks": "Fine."})
    assert person.open(url).action == page.action
    page = person.work(accept(mturk, worker, second)[1])
    assert page.action.endswith("/externalSubmit") and "Any remarks?" not in page.html
    assert (person.asked, len(person.real_units)) == (1, 4)


def test_a_worker_who_was_turned_away_is_paid_for_one_hit_only(mturk, make_round, publish):
    round = make_round(4, annotators_per_unit=1, questionnaire=[ONLY_NATIVES])
    publish(round, "mturk", tasks_per_hit=2)
    worker = mturk.add_worker()
    first, second = mturk.hits_for(worker)
    page = Respondent(native="no").work(accept(mturk, worker, first)[1])
    assert page.action.endswith("/externalSubmit")
    again = (person := Respondent(native="yes")).work(accept(mturk, worker, second)[1])
    assert again.action is None and "Please return the work" in again.html
    assert (person.asked, person.real_units) == (0, [])


def test_a_manager_sees_who_was_turned_away_and_whom_to_top_up(
    make_round, publish, manager, client_of, api_of, cli
):
    round = make_round(2, annotators_per_unit=1, questionnaire=[ONLY_NATIVES])
    campaign, client = publish(round, "link", places=2, reward="0.10"), client_of(manager)
    link = public_url(campaign)
    refused, worked = (Respondent(native=a).work(f"{link}?worker={a}") for a in ("no", "yes"))
    columns, rows = submissions_table(campaign)
    assert [row[columns.index("turned_away")] for row in rows] == [True, False]
    url = campaign.get_absolute_url()
    assert client.get(url).text.count("a condition of entry") == 1

    slow = Visit.objects.filter(receipt=worked.code)
    slow.update(started_at=F("finished_at") - timedelta(minutes=6))
    approve_submissions(campaign=campaign, ids=[each.pk for each in Submission.objects.all()])
    (amount,) = pay_of(synced(campaign)).shortfalls.values()
    page = client.get(url + "top-up/").text
    assert f'{worked.code}</code></td><td class="number">{amount}<' in page
    assert refused.code not in page and "Pay these amounts yourself" in page

    pay = api_of(manager).get("/api/v1/projects/study/rounds/pilot/campaigns/link/pay/").json()
    (row,) = pay["top_ups"]
    assert (row["worker_id"], row["reference"], row["amount"]) == ("yes", worked.code, str(amount))
    command = ("campaign", "pay", "study/pilot", "link")
    assert json.loads(cli(*command, "--format", "json").stdout) == pay
    assert f"worker_id=yes reference={worked.code} amount={amount}" in cli(*command).stdout


def test_someone_turned_away_from_a_screening_hit_is_paid_and_joins_no_pool(
    mturk, make_round, publish
):
    round = make_round(questionnaire=[ONLY_NATIVES], screening={"gold": GOLD[:2]})
    campaign = publish(round, "mturk", "screening", places=2, review="automatic")
    for answer in ("no", "yes"):
        worker = mturk.add_worker()
        assignment, url = accept(mturk, worker, mturk.hits_for(worker)[0])
        mturk.submit(assignment, Respondent(native=answer).work(url).fields)
    synced(synced(campaign))
    assert list(Submission.objects.values_list("status", flat=True)) == ["approved"] * 2
    assert Standing.objects.get().annotator.identities.get().external_id == worker.id
    tested = Visit.objects.filter(annotator=Standing.objects.get().annotator)
    tested.update(started_at=F("finished_at") - timedelta(minutes=5))
    assert pay_of(campaign).median_seconds == 300
