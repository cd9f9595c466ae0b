"""What a way of recruiting must provide. A new channel is a package and one registration."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from decimal import Decimal
from typing import Any, ClassVar, Generic, TypeVar

from django.http import HttpRequest, HttpResponse
from django.utils import timezone
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _
from django_stubs_ext import StrOrPromise

from annotation.recruiting.campaign_settings import CampaignSettings
from annotation.recruiting.models import Bonus, Campaign, Posting, Submission, Visit
from annotation.recruiting.money import Quote, to_cents
from annotation.recruiting.remote import Status, UnansweredError
from annotation.rounds.models import Annotator, AnnotatorIdentity, Round
from annotation.rounds.people import annotator_known_as
from metaphorum.errors import InputError
from metaphorum.project_names import projects_in
from metaphorum.registry import Registry

S = TypeVar("S", bound=CampaignSettings)

CHANNELS: Registry[str] = Registry("channel")
"""The dotted paths of the channels' classes, which are imported when first used."""

SYNC_LEASE = timedelta(minutes=3)


class Channel(ABC, Generic[S]):
    label: ClassVar[StrOrPromise]
    summary: ClassVar[StrOrPromise]
    warning: ClassVar[StrOrPromise] = ""
    settings_type: type[S]
    is_marketplace: ClassVar[bool] = True
    """It has an API, pays people itself, and screens them in a campaign of its own."""
    receipts_are_personal: ClassVar[bool] = True
    can_ask_for_return: ClassVar[bool] = False

    def __init__(self, campaign: Campaign) -> None:
        self.campaign = campaign
        self.round = campaign.round
        self.settings: S = self.settings_type.model_validate(campaign.settings)
        self.is_syncing = False
        self.problems: list[str] = []

    @classmethod
    @abstractmethod
    def connection(cls) -> tuple[str, bool]:
        """The API's address and whether it is simulated. Raises InputError if it is not set up."""

    @abstractmethod
    def quote(self) -> Quote:
        """What publishing would cost now."""

    @abstractmethod
    def fee(self, amount: Decimal, *, places: int = 1) -> Decimal:
        """The fee on one bonus, or on one reward of a posting with this many places."""

    @abstractmethod
    def arrive(self, request: HttpRequest, posting: Posting) -> HttpResponse:
        """Answer someone who follows the posting's address, or raise TurnedAway."""

    @abstractmethod
    def leave(self, request: HttpRequest, visit: Visit) -> HttpResponse:
        """The last page of a finished visit, which hands the receipt over."""

    @abstractmethod
    def collect(self) -> None:
        """Record the marketplace's submissions."""

    @abstractmethod
    def review(self, submission: Submission) -> Status:
        """Carry out the stored decision, and return the status that then stands. Safe to repeat."""

    @abstractmethod
    def pay(self, bonus: Bonus) -> None:
        """Take an unsettled bonus one step further, and never pay it twice."""

    @abstractmethod
    def steer(self) -> None:
        """Publish, grow, withdraw and close postings until they fit the campaign."""

    @classmethod
    def defaults_for(cls, round: Round, seconds_per_task: int) -> dict[str, Any]:
        """The defaults of its own settings that depend on the round."""
        return {}

    def fees(self, amounts: Iterable[Decimal]) -> dict[Decimal, Decimal]:
        """The most that a bonus of each amount costs on top."""
        return {amount: self.fee(amount) for amount in amounts}

    def bonuses_paid(self, submission: Submission) -> list[Decimal]:
        """All that a marketplace has paid on the submission, whoever asked for them."""
        return []

    def new_posting(self, *, places: int, fee: Decimal, **fields: Any) -> Posting:
        """This promises money, so the caller checks the budget in the same transaction."""
        reward, fee_cents = to_cents(self.settings.reward), to_cents(fee)
        return self.campaign.postings.create(
            places=places, reward_cents=reward, fee_cents=fee_cents, **fields
        )

    def fewest_people(self, quote: Quote) -> int:
        """How many different people it takes to use the quoted places."""
        return self.round.protocol.annotators_per_unit

    def pays_if_turned_away(self, visit: Visit) -> bool:
        """Whether someone who did not meet a condition of entry gets a receipt."""
        return True

    def frame_origins(self) -> tuple[str, ...]:
        """The sites that show our pages in a frame and take their last form."""
        return ()

    @property
    def source(self) -> str:
        """Where worker IDs are unique. A sandbox's workers never join a real pool."""
        return self.source_for(simulated=self.campaign.simulated)

    def source_for(self, *, simulated: bool) -> str:
        return self.campaign.channel + ("-simulated" if simulated else "")

    def annotator_of(self, worker: str) -> Annotator:
        """This locks the project, which comes before the round in the order of locks."""
        return annotator_known_as(
            project=self.round.project,
            source=self.source,
            external_id=worker,
            simulated=self.campaign.simulated,
        )

    def worker_ids(self, annotators: Iterable[int]) -> dict[int, str]:
        """By annotator ID. Those who came another way, or were erased, have none."""
        known = AnnotatorIdentity.objects.filter(source=self.source, annotator__in=annotators)
        return dict(known.values_list("annotator_id", "external_id"))

    def require_permission(self) -> None:
        """The marketplace accounts are the site's, and any manager can create a project."""
        allowed = projects_in("METAPHORUM_PAYING_PROJECTS")
        if self.is_marketplace and self.round.project.name not in allowed:
            raise InputError(
                _(
                    "This project may not spend the site's money. Whoever runs the site can add "
                    "“%(name)s” to METAPHORUM_PAYING_PROJECTS."
                )
                % {"name": self.round.project.name}
            )

    def require_same_connection(self) -> None:
        if self.connection()[0] != self.campaign.endpoint:
            raise InputError(
                _("This campaign was published through %(endpoint)s. Set that endpoint again.")
                % {"endpoint": self.campaign.endpoint}
            )

    def renew_lease(self) -> None:
        until = self.campaign.syncing_until
        if self.is_syncing and until and until < timezone.now() + SYNC_LEASE / 2:
            self.campaign.syncing_until = timezone.now() + SYNC_LEASE
            self.campaign.save(update_fields=["syncing_until"])

    @contextmanager
    def step(self) -> Iterator[None]:
        """One part of a sync: if it is refused, note why and let the other parts go on."""
        self.renew_lease()
        try:
            yield
        except UnansweredError:
            raise
        except InputError as refusal:
            self.problems.append(str(refusal))


def channel_type(name: str) -> type[Channel[Any]]:
    found: type[Channel[Any]] = import_string(CHANNELS.get(name))
    return found


def channel_of(campaign: Campaign) -> Channel[Any]:
    return channel_type(campaign.channel)(campaign)
