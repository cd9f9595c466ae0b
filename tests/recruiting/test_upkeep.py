"""What renaming and deleting do to pools, marketplaces and money."""

import pytest

from annotation.recruiting import campaigns
from annotation.recruiting.facts import recruiting_facts
from annotation.recruiting.marketplace import groups_of
from annotation.recruiting.models import Pool, RemoteGroup, Standing
from annotation.recruiting.screening.pools import pool_of
from metaphorum.errors import InputError
from metaphorum.operations.upkeep.deletion import delete, losses_of, restore
from metaphorum.operations.upkeep.names import rename
from metaphorum.operations.upkeep.purge import purge
from tests.recruiting.test_screening import link_for
from tests.recruiting.working import GOLD, Person, do_hit, synced


def test_a_pool_outlasts_its_rounds_name_but_not_the_round(make_round, make_dataset):
    settings = {"dataset": make_dataset(), "screening": {"gold": GOLD}}
    trial = make_round(**settings)
    link = link_for(trial)
    rename(subject=trial, name="trial")
    assert Person().work(link).notice == "finished"
    assert pool_of(trial).name == "pilot"

    deletion = delete(subject=trial, confirm="trial")
    assert not Pool.objects.exists()
    again = make_round(**settings)
    assert not pool_of(again).standings.exists()
    assert recruiting_facts(restore(deletion=deletion))["screening"]["passed"] == 1
    purge(deletion=delete(subject=trial, confirm="trial"))
    assert not Standing.objects.exists() and Pool.with_hidden.get() == pool_of(again)


def test_a_test_stays_while_a_later_round_rests_on_it(make_round):
    first = make_round(screening={"gold": GOLD, "pool": "raters"})
    Person().work(link_for(first), tasks=1)
    later = make_round(name="later", screening={"pool": "raters"})
    with pytest.raises(InputError, match="admitted the annotators of “later”"):
        delete(subject=first, confirm="pilot")
    deletions = [delete(subject=each, confirm=each.name) for each in (later, first)]
    with pytest.raises(InputError, match="needs the pool “raters”"):
        restore(deletion=deletions[0])
    for deletion in reversed(deletions):
        restored = restore(deletion=deletion)
    assert recruiting_facts(restored)["screening"]["tested_elsewhere"] == 1


def test_a_round_stays_until_everyone_is_paid(mturk, make_round, publish):
    round = make_round(1)
    campaign = publish(round, "mturk")
    work = do_hit(mturk, mturk.add_worker(), next(iter(mturk.hits.values())))
    for subject in (round, round.project):
        with pytest.raises(InputError, match="holds or owes money"):
            delete(subject=subject, confirm=subject.name)
        with pytest.raises(InputError, match="not settled with its marketplace"):
            rename(subject=subject, name="other")
    campaigns.stop_campaign(campaign=campaign)
    synced(synced(campaign))
    assert work.status == "Approved" and losses_of(round).counts["payments"] == 1

    (group,) = groups_of(round)
    rename(subject=round, name="main")
    assert list(groups_of(round)) == [group]
    purge(deletion=delete(subject=round, confirm="main"))
    assert not RemoteGroup.objects.exists()
