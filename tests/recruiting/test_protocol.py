"""The protocol of Stowe, Beck and Gurevych (2021), Appendix A, with simulated workers."""

import random
from collections import Counter
from decimal import Decimal

import pytest

from annotation.recruiting.facts import recruiting_facts
from annotation.recruiting.ledger import spending_of
from annotation.rounds.exports import judgments_table
from tests.recruiting.working import Person, assert_ledger_agrees, do_hit, ratings_per_task, synced

CRITERIA = ("fluency", "similarity", "metaphoricity")
TRUTH = {
    f"Gold text {n}.": {name: (n + shift) % 4 + 1 for shift, name in enumerate(CRITERIA)}
    for n in range(10)
}
# The chances of a slip of one point, of a guess, and of skipping an item.
SKILLS = [(0.2, 0, 0.05), (0.4, 0.03, 0.1), (0.95, 0, 0), (0.1, 0, 0.3), (0.3, 0.5, 0)]


class Rater(Person):
    def __init__(self, seed):
        super().__init__()
        self.chance = random.Random(seed)
        self.slips, self.guesses, self.skips = SKILLS[seed % len(SKILLS)]
        self.test_errors = []

    def step(self, page):
        if not page.questions:
            return self.send(page)
        self.seen.append(page.text)
        truth = TRUTH.get(page.text)
        if truth and self.chance.random() < self.skips:
            return self.send(page, do="skip")
        given = {name: self.rate(truth[name] if truth else 3) for name in CRITERIA}
        if truth:
            self.test_errors.append([abs(given[name] - truth[name]) for name in CRITERIA])
        return self.send(page, **{f"q_{name}": value for name, value in given.items()})

    def rate(self, true):
        if self.chance.random() < self.guesses:
            return self.chance.randint(1, 4)
        return true + (self.chance.random() < self.slips) * (1 if true < 3 else -1)

    @property
    def faults(self):
        """The paper's rule, worked out from what this worker really answered."""
        by_criterion = list(zip(*self.test_errors, strict=True))
        checks = {
            "too few": len(self.test_errors) < 8,
            "mean error": any(sum(errors) >= len(errors) for errors in by_criterion),
            "large error": any(max(errors) > 1 for errors in by_criterion),
        }
        return tuple(name for name, failed in checks.items() if failed)


@pytest.mark.long
def test_the_papers_protocol(mturk, make_round, publish):
    gold = [{"input": "A literal one.", "output": text, **TRUTH[text]} for text in TRUTH]
    settings = {"preset": "paraphrase-1-4", "layout": "together", "screening": {"gold": gold}}
    round = make_round(6, ["free", "controlled"], **settings)
    mturk.throttle_every = 17

    screening = publish(round, "mturk", "screening", reward="0.80")
    (test_hit,) = mturk.hits.values()
    for traits in ({"approval_rate": 89}, {"country": "IN"}):
        assert mturk.hits_for(mturk.add_worker(**traits)) == []
    countries = ["US", "CA", "GB", "NZ", "AU", "IE"]
    raters = {
        mturk.add_worker(country=countries[n % 6], approval_rate=90 + n % 10): Rater(n)
        for n in range(100)
    }
    for worker, rater in raters.items():
        do_hit(mturk, worker, test_hit, rater)
    assert mturk.hits_for(mturk.add_worker()) == []
    assert synced(screening).state == "finished"
    assert {mturk.earnings(worker) for worker in raters} == {Decimal("0.80")}

    rating = publish(round, "mturk")
    reasons = Counter(rater.faults for rater in raters.values())
    assert all(reasons[each] for each in [("too few",), ("mean error",), ("large error",)])
    qualified = [worker for worker in mturk.workers.values() if mturk.hits_for(worker)]
    assert qualified == [worker for worker, rater in raters.items() if not rater.faults]

    chance, fates = random.Random(0), Counter()
    while synced(rating).state == "running":
        for worker in chance.sample(qualified, 20):
            for hit in mturk.hits_for(worker)[:2]:
                fates[fate := chance.choices(["done", "returned", "timed out"], [6, 2, 2])[0]] += 1
                if fate == "done":
                    do_hit(mturk, worker, hit, raters[worker])
                    continue
                work = mturk.accept(worker, hit)
                raters[worker].work(mturk.frame_url(hit, work), tasks=chance.randint(0, 1))
                if fate == "returned":
                    mturk.give_back(work)
        mturk.advance(2 * 3600)

    assert fates["done"] == 60 and min(fates.values()) > 10
    assert ratings_per_task(round) == {5: 12} and len(mturk.hits) == 1 + 12
    assert len(list(judgments_table(round)[1])) == 12 * 5 * len(CRITERIA)
    assert not any(rater.real_units for rater in raters.values() if rater.faults)
    spending = spending_of(round)
    assert (spending.spent, spending.held) == (100 * Decimal("1.12") + 12 * Decimal("0.50"), 0)
    assert_ledger_agrees(round, mturk)
    facts = recruiting_facts(round)
    assert (facts["screening"]["applied"], facts["screening"]["passed"]) == (100, len(qualified))
    assert [each["pay_per_task"] for each in facts["campaigns"]] == [None, "0.08"]
    assert not any(worker.id in str(facts) for worker in raters)
