"""Screening, campaigns and money. No marketplace is set up, so the people come by an open link."""

from datetime import timedelta

from django.db.models import F
from django.utils import timezone

from annotation.recruiting.bonuses import grant_bonus
from annotation.recruiting.campaigns import draft_campaign
from annotation.recruiting.ledger import set_budget
from annotation.recruiting.models import Submission, Visit
from annotation.recruiting.reviews import approve_submissions
from annotation.recruiting.screening.pools import overrule_standing, pool_of
from annotation.rounds.people import invite
from tests.recruiting.working import Person, synced
from tests.routes.table import ACCOUNTS, ANYONE, MANAGERS, route

PAGE, API = "/p/{project}/rounds/{round}", "/api/v1/projects/{project}/rounds/{round}"
CAMPAIGN, POOLS = API + "/campaigns/{campaign}", "/api/v1/projects/{project}/pools"


def managers(pattern, *methods, round="crowd", **given):
    return route(pattern, round=round, **dict.fromkeys(methods, MANAGERS), **given)


ROUTES = [
    route("/join/{token}/", get=ANYONE, post=ANYONE, token="open link"),
    route("/join/{token}/", get=ANYONE, post=ANYONE, token="hit"),
    route("/address-check/{challenge}/", get=ANYONE, challenge="any"),
    *(
        route("/w/{token}/", get=ANYONE, post=ANYONE, token=f"at the {page}")
        for page in ("consent", "test", "code")
    ),
    managers(PAGE + "/screening/", "get", "post"),
    managers(PAGE + "/screening/", "get", "post", round="crowd-draft"),
    managers(PAGE + "/recruiting/", "get", "post"),
    managers(PAGE + "/recruiting/ledger/", "get"),
    managers(PAGE + "/recruiting/new/{channel}/", "get", "post", channel="mturk"),
    managers(PAGE + "/recruiting/campaigns/{campaign}/", "get", "post", data={"do": "pause"}),
    managers(PAGE + "/recruiting/campaigns/{campaign}/", "get", "post", campaign="link-2"),
    managers(PAGE + "/recruiting/campaigns/{campaign}/top-up/", "get", "post"),
    managers("/p/{project}/pools/", "get"),
    managers("/p/{project}/pools/{pool}/", "get"),
    managers("/p/{project}/pools/{pool}/{pseudonym}/", "get", "post", pseudonym="applicant"),
    route("/api/v1/channels/", get=ACCOUNTS),
    managers(API + "/screening/", "get", "put", round="crowd-draft"),
    managers(API + "/screening/results/", "get"),
    managers(API + "/screening/flags/", "get"),
    managers(API + "/budget/", "get", "put"),
    managers(API + "/ledger/", "get"),
    managers(API + "/campaigns/", "get", "post"),
    managers(CAMPAIGN + "/", "get", "delete", campaign="link-2"),
    *(managers(f"{CAMPAIGN}/{part}/", "get") for part in ("quote", "submissions", "pay")),
    *(
        managers(f"{CAMPAIGN}/{action}/", "post")
        for action in ("publish", "pause", "resume", "stop", "extend", "sync", "approve", "reject")
    ),
    managers(CAMPAIGN + "/ask-return/", "post"),
    managers(CAMPAIGN + "/bonuses/", "get", "post"),
    managers(CAMPAIGN + "/bonuses/{bonus}/resend/", "post"),
    managers(CAMPAIGN + "/bonuses/{bonus}/cancel/", "post"),
    managers(CAMPAIGN + "/top-up/", "post"),
    managers(POOLS + "/", "get"),
    managers(POOLS + "/{pool}/", "get"),
    managers(POOLS + "/{pool}/{pseudonym}/", "put", pseudonym="applicant"),
]


def populate(site):
    question = {"name": "quality", "type": "scale", "prompt": "How good?", "min": 1, "max": 4}
    gold = [{"input": f"{text}{site.mark}", "quality": 3} for text in ("Rain fell.", "雨在唱歌。")]
    screening = {"gold": gold, "pool": "raters", "consent": f"We keep your answers.{site.mark}"}
    settings = {"questions": [question], "screening": screening, "sample_items": 1}
    site.add_round("crowd-draft", "sentences", launch=False, **settings)
    round = site.add_round("crowd", "sentences", **settings)
    set_budget(round=round, limit="50")

    campaign = draft_campaign(round=round, channel="link", settings={"reward": "0.20"})
    draft_campaign(round=round, channel="link", settings={"reward": "0.20"})
    hits = draft_campaign(round=round, channel="mturk", settings={"title": f"Rate{site.mark}"})
    # Publishing would check the site's address, and these tests use no network.
    round.campaigns.filter(pk__in=[campaign.pk, hits.pk]).update(
        state="running", simulated=True, ends_at=timezone.now() + timedelta(days=1)
    )
    round.campaigns.filter(pk=hits.pk).update(endpoint="http://127.0.0.1:1")
    posting = synced(campaign).postings.get()
    endings = [
        Person(rating=rating).work(f"/join/{posting.token}/?worker=W{rating}{site.mark}")
        for rating in (3, 1)
    ]
    Visit.objects.update(started_at=F("finished_at") - timedelta(minutes=2))
    paid, failed = Submission.objects.all()
    approve_submissions(campaign=campaign, ids=[paid.pk])
    (bonus,) = grant_bonus(
        campaign=synced(campaign), ids=[paid.pk], amount="0.05", reason="Thanks."
    )
    applicant, reason = failed.annotator.pseudonym, f"Known to us.{site.mark}"
    overrule_standing(pool=pool_of(round), pseudonym=applicant, passed=False, reason=reason)

    consenting, tested = invite(round=round, count=2, simulated=True).values()
    person = Person()
    person.step(person.step(person.open(tested)))
    site.values |= {
        "campaign": campaign.name,
        "pool": "raters",
        "applicant": applicant,
        "bonus": bonus.pk,
        "open link": posting.token,
        "hit": hits.postings.create(places=1, reward_cents=8, fee_cents=2).token,
        "at the consent": consenting.split("/")[-2],
        "at the test": tested.split("/")[-2],
        "at the code": endings[0].response.wsgi_request.path.split("/")[-2],
    }
