from dataclasses import replace
from decimal import Decimal

import pytest

from annotation.recruiting.mturk import documents, fees
from annotation.recruiting.mturk.account import Account
from annotation.recruiting.mturk.client import LONG_AGO, MTurkClient, NewHit
from annotation.recruiting.remote import RefusedError, Status, UnansweredError
from metaphorum.errors import InputError

HIT = NewHit(
    token="first",
    url="http://localhost/hit/?a=1&b=2",
    title="Rate 比喻",
    description="One sentence.",
    keywords="rating",
    reward=Decimal("0.08"),
    assignments=5,
    lifetime_seconds=3600,
    duration_seconds=600,
    requirements=documents.requirements(min_approval_rate=90, countries=["US", "GB"]),
)


@pytest.fixture
def requester(mturk):
    return MTurkClient(Account.from_environment())


@pytest.fixture
def submitted(mturk, requester):
    work = mturk.accept(mturk.add_worker(), mturk.hits[requester.create_hit(HIT)])
    mturk.submit(work, {"other": "<x>", "receipt": " R&1 "})
    return work


@pytest.mark.parametrize(
    ("reward", "assignments", "fee"),
    [("0.08", 5, "0.02"), ("0.01", 1, "0.01"), ("0.08", 10, "0.03"), ("1.00", 100, "0.40")],
)
def test_fees_are_what_the_account_is_charged(mturk, requester, reward, assignments, fee):
    assert fees.assignment_fee(Decimal(reward), assignments) == Decimal(fee)
    requester.create_hit(replace(HIT, reward=Decimal(reward), assignments=assignments))
    assert requester.balance() == 1000 - assignments * (Decimal(reward) + Decimal(fee))


@pytest.mark.parametrize("how", ["drop", "500"])
def test_boto3s_silent_resend_makes_no_second_hit(mturk, requester, how):
    mturk.fail("CreateHIT", when="after", how=how)
    hit_id = requester.create_hit(HIT)
    assert mturk.calls["CreateHIT"] == 2
    assert list(mturk.hits) == [hit_id]
    assert mturk.hits[hit_id].url == HIT.url


def test_lists_are_read_to_the_end_through_throttling(mturk, requester):
    mturk.throttle_every = 3
    made = [requester.create_hit(replace(HIT, token=f"t{n}")) for n in range(105)]
    assert [hit.id for hit in requester.hits()] == made
    assert requester.find_hit("t104") == made[-1]
    assert requester.find_hit("unknown") is None


def test_lasting_throttling_is_not_a_refusal(mturk, requester):
    mturk.throttle_every = 1
    with pytest.raises(UnansweredError, match="Rate exceeded"):
        requester.balance()


@pytest.mark.parametrize(
    "change", [{"title": "x" * 129}, {"duration_seconds": 29}, {"reward": Decimal(500)}]
)
def test_limits_are_refused_with_mturks_words(mturk, requester, change):
    with pytest.raises(RefusedError, match="MTurk refused create_hit"):
        requester.create_hit(replace(HIT, **change))
    assert not mturk.hits


def test_growing_twice_from_one_size_grows_once_and_never_to_ten(mturk, requester):
    hit = requester.hit(requester.create_hit(HIT))
    requester.grow(hit, 7)
    requester.grow(hit, 8)
    hit = requester.hit(hit.id)
    assert hit.assignments == 7
    assert fees.can_grow(7, 9)
    assert not fees.can_grow(7, 10)
    with pytest.raises(RefusedError, match="InvalidMaximumAssignmentsIncrease"):
        requester.grow(hit, 10)


def test_expiring_twice_is_harmless(mturk, requester):
    hit_id = requester.create_hit(HIT)
    requester.set_expiry(hit_id, LONG_AGO)
    requester.set_expiry(hit_id, LONG_AGO)
    assert requester.balance() == 1000


def test_a_review_reports_the_status_that_stands(requester, submitted):
    [found] = requester.assignments(submitted.hit.id)
    assert (found.worker, found.receipt) == (submitted.worker.id, "R&1")
    assert requester.reject(found.id, "No.") is Status.REJECTED
    assert requester.approve(found.id) is Status.REJECTED
    assert requester.approve(found.id, overturn=True) is Status.APPROVED
    assert requester.reject(found.id, "No.") is Status.APPROVED


def test_a_bonus_is_paid_once_even_after_mturk_forgets_its_token(mturk, requester, submitted):
    bonus = {"assignment_id": submitted.id, "worker": submitted.worker.id, "token": "t0ken"}
    mturk.fail("SendBonus", when="after")
    requester.send_bonus(amount=Decimal("0.5"), reason="Thanks", **bonus)
    mturk.advance(2 * 86_400)
    requester.send_bonus(amount=Decimal("0.5"), reason="Thanks", **bonus)
    assert [paid["BonusAmount"] for paid in mturk.bonuses] == ["0.50"]


def test_a_qualification_whose_reply_was_lost_is_found_by_name(mturk, requester):
    requester.create_qualification("Raters 2", "Another")
    mturk.fail("CreateQualificationType", when="after")
    assert mturk.qualifications[requester.create_qualification("Raters", "Ours")] == "Raters"
    assert len(mturk.qualifications) == 2


@pytest.mark.parametrize("xml", ["", "<a>", '<!DOCTYPE a [<!ENTITY e "x">]><a>&e;</a>', "<a/>"])
def test_an_unreadable_answer_has_no_receipt(xml):
    assert documents.receipt_in(xml) == ""


def test_errors_do_not_repeat_credentials(mturk, monkeypatch):
    monkeypatch.setenv("METAPHORUM_MTURK_ACCESS_KEY_ID", "WRONGKEY")
    account = Account.from_environment()
    with pytest.raises(RefusedError, match=r"The key \[hidden\] is not valid"):
        MTurkClient(account).balance()
    assert "WRONGKEY" not in repr(account)


def test_keys_meant_for_other_aws_services_are_not_used(monkeypatch):
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "FORSTORAGE")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "for-storage")
    with pytest.raises(InputError, match="METAPHORUM_MTURK_ACCESS_KEY_ID"):
        Account.from_environment()


def test_an_endpoint_may_not_carry_a_password(mturk, monkeypatch):
    monkeypatch.setenv("METAPHORUM_MTURK_ENDPOINT", mturk.origin.replace("//", "//me:secret@"))
    with pytest.raises(InputError, match="no user name or password"):
        Account.from_environment()
