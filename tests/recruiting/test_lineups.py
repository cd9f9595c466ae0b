"""Line-ups on a marketplace."""

import re

from annotation.rounds.comparisons import votes
from tests.lineups.rounds import BETTER, SYSTEMS
from tests.recruiting.working import (
    Person,
    assert_ledger_agrees,
    do_study,
    ratings_per_task,
    synced,
)


class Voter(Person):
    """Prefers the higher version, wherever it stands."""

    def step(self, page):
        if not page.questions:
            return self.send(page)
        left, right = re.findall(r"Version (\d)", page.html)
        slots = re.findall(r'name="q_better" value="(\d)"', page.html)
        assert not [system for system in SYSTEMS if system in page.html]
        return self.send(page, q_better=slots[right > left])


def test_pairs_are_screened_for_collected_evenly_and_paid(prolific, make_round, publish):
    gold = [
        {"input": f"Q{n}", "output_1": "Version 2", "output_2": "Version 1", "better": "A"}
        for n in range(4)
    ]
    round = make_round(
        2, SYSTEMS[:3], questions=[BETTER], annotators_per_unit=2, screening={"gold": gold}
    )
    screening = publish(round, "prolific", "screening", places=4)
    members = [do_study(prolific, prolific.add_person(), Voter()).person for _ in range(4)]
    assert synced(screening).state == "finished"
    rating = publish(round, "prolific", tasks_per_person=3)
    for member in members:
        do_study(prolific, member, Voter())
    assert synced(rating).state == "finished" and ratings_per_task(round) == {2: 6}
    cast = list(votes(round))
    for vote in cast:
        higher = max(vote.system_a, vote.system_b, key=SYSTEMS.index)
        assert getattr(vote, f"system_{vote.winner}") == higher
    assert len({(vote.lineup, vote.position_a) for vote in cast}) == len(cast) == 12
    assert_ledger_agrees(round, prolific)
