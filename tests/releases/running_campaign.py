"""Run in a home that holds 0.1.0's database: its open-link campaign goes on to the end."""

from datetime import timedelta
from decimal import Decimal

from metaphorum.cli.store import open_store


def carry_on():
    from django.test.utils import setup_test_environment
    from django.utils import timezone

    from annotation.recruiting.ledger import spending_of
    from annotation.recruiting.models import Campaign, Submission
    from annotation.recruiting.reviews import approve_submissions
    from annotation.rounds.models import Link
    from metaphorum.projects.credentials import digest_of
    from tests.recruiting.working import Person, ratings_per_task, synced

    setup_test_environment()
    # The dump's dates pass, and it holds only the digests of its links.
    tomorrow = timezone.now() + timedelta(days=1)
    Campaign.objects.filter(name="link").update(ends_at=tomorrow)
    paid, halfway = "a" * 32, "b" * 32
    for participant, secret in ((11, paid), (14, halfway)):
        links = Link.objects.filter(participant=participant)
        assert links.update(digest=digest_of(secret), expires_at=tomorrow) == 1
    campaign = Campaign.objects.get(name="link")
    address = f"/join/{campaign.postings.get().token}/"

    returning = Person()
    returning.client.cookies["seat"] = paid
    assert returning.send(returning.open(address), do="return").code == "331C2BE18671"
    assert Person().work(f"/w/{halfway}/").notice
    code = Person().work(address).code
    assert ratings_per_task(campaign.round) == {3: 1}

    waiting = Submission.objects.filter(status="submitted").values_list("pk", flat=True)
    approve_submissions(campaign=campaign, ids=list(waiting))
    synced(synced(campaign))
    assert set(Submission.objects.values_list("visit__receipt", "status")) == {
        (receipt, "approved") for receipt in ("331C2BE18671", "50F17D94F659", code)
    }
    # The dump also holds a bonus that was still to be sent.
    assert spending_of(campaign.round).paid == 3 * Decimal("0.20") + Decimal("0.05")


if __name__ == "__main__":
    open_store()
    carry_on()
