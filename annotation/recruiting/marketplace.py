"""What channels with an API share, above all the lists of people that they filter workers by."""

from abc import abstractmethod
from collections.abc import Iterable
from functools import cached_property
from typing import TypeVar

from django.db.models import Q, QuerySet

from annotation.recruiting.campaign_settings import MarketplaceSettings
from annotation.recruiting.channel import Channel
from annotation.recruiting.demand import barred_annotators
from annotation.recruiting.models import Bonus, Posting, RemoteGroup
from annotation.recruiting.remote import Status
from annotation.recruiting.screening.pools import pool_of
from annotation.rounds.models import Round

S = TypeVar("S", bound=MarketplaceSettings)


def groups_of(round: Round) -> QuerySet[RemoteGroup]:
    """Those of its campaigns. A pool's belong to the project."""
    titles = [f"done {round.name}/{campaign.name}" for campaign in round.campaigns.all()]
    return RemoteGroup.objects.filter(project=round.project_id, title__in=titles)


def retitle_groups(round: Round, name: str) -> None:
    """Call this before the round takes that name. Published work goes on filtering by them."""
    for group in groups_of(round):
        group.title = f"done {name}/{group.title.partition('/')[2]}"
        group.save(update_fields=["title"])


class Marketplace(Channel[S]):
    @cached_property
    @abstractmethod
    def bundle_size(self) -> int:
        """The most tasks that one reward pays for; 0 in a screening test."""

    @abstractmethod
    def create_group(self, name: str) -> str: ...

    @abstractmethod
    def set_member(self, group: str, worker: str, *, belongs: bool) -> None:
        """Safe to repeat."""

    def had_their_turns(self) -> set[int]:
        """The IDs of those whom a setting bars, and whom the marketplace would let in again."""
        return set()

    def watched_postings(self) -> QuerySet[Posting]:
        """Those on which work can still arrive, or be reviewed on the marketplace's own site."""
        postings = self.campaign.postings.exclude(remote_id="")
        undecided = postings.filter(
            Q(submissions__status__in=[Status.WORKING, Status.SUBMITTED])
            | Q(
                submissions__bonuses__kind__in=Bonus.FOR_THE_REWARD,
                submissions__bonuses__state__in=Bonus.UNSETTLED,
            )
            | Q(submissions__due_cents__gt=0)
        )
        return postings.filter(Q(closed=False) | Q(pk__in=undecided.values("pk")))

    def share_audience(self) -> tuple[list[str], list[str]]:
        """The IDs of the groups that a worker must be in, and of those that they must not be in."""
        inside = []
        if pool := pool_of(self.round):
            people = pool.standings.values_list("annotator", flat=True)
            passed = self.share("pool", pool.name, people.filter(passed=True))
            if self.campaign.only_screens:
                return [], [self.share("tested", pool.name, people)]
            inside.append(passed)
        barred = barred_annotators(self.round, self.bundle_size) | self.had_their_turns()
        return inside, [self.share("done", f"{self.round.name}/{self.campaign.name}", barred)]

    def share(self, kind: str, subject: str, annotators: Iterable[int]) -> str:
        """Make this group hold exactly these people, and return its ID.

        Workers can read a group's name, so `subject`, which may name systems, stays out of it.
        """
        group, _ = RemoteGroup.objects.get_or_create(
            project=self.round.project, endpoint=self.campaign.endpoint, title=f"{kind} {subject}"
        )
        if not group.remote_id:
            # Two sites can share an account, and names must be unique within it.
            remote_id = self.create_group(f"Metaphorum {kind} {group.token[:12]}")
            RemoteGroup.objects.filter(pk=group.pk, remote_id="").update(remote_id=remote_id)
            group.refresh_from_db()
        wanted, members = set(annotators), set(group.members.values_list("id", flat=True))
        for annotator, worker in self.worker_ids(wanted ^ members).items():
            with self.step():
                self.set_member(group.remote_id, worker, belongs=annotator in wanted)
                if annotator in wanted:
                    group.members.add(annotator)
                else:
                    group.members.remove(annotator)
        return group.remote_id
