from annotation.recruiting.models.campaigns import Campaign, Posting, RemoteGroup, Visit
from annotation.recruiting.models.payments import Bonus, Budget, LedgerEntry, Submission
from annotation.recruiting.models.screening import Admission, GoldAnswer, GoldItem, Pool, Standing

__all__ = [
    "Admission",
    "Bonus",
    "Budget",
    "Campaign",
    "GoldAnswer",
    "GoldItem",
    "LedgerEntry",
    "Pool",
    "Posting",
    "RemoteGroup",
    "Standing",
    "Submission",
    "Visit",
]
