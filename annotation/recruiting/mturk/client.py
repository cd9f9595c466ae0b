"""MTurk's requester API through boto3. Every write here is safe to repeat."""

import logging
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from decimal import Decimal
from functools import cache
from threading import Lock
from typing import Any

import boto3
from botocore.config import Config
from botocore.exceptions import BotoCoreError, ClientError

from annotation.recruiting.mturk.account import Account
from annotation.recruiting.mturk.documents import external_question, receipt_in
from annotation.recruiting.remote import (
    RefusedError,
    RemoteSubmission,
    Status,
    UnansweredError,
    without_secrets,
)

# At debug level botocore logs signed headers.
logging.getLogger("botocore").setLevel(logging.INFO)

LONG_AGO = datetime.fromtimestamp(0, UTC)
_PAGE_SIZE = 100
_ID = re.compile(r"\b[A-Z0-9]{20,64}\b")

# A session takes long to load its API descriptions, and serves one thread at a time.
_session = cache(boto3.Session)
_session_lock = Lock()


@dataclass(frozen=True)
class NewHit:
    token: str
    url: str
    title: str
    description: str
    keywords: str
    reward: Decimal
    assignments: int
    lifetime_seconds: int
    duration_seconds: int
    requirements: list[dict[str, Any]]


@dataclass(frozen=True)
class Hit:
    id: str
    token: str
    assignments: int
    available: int
    pending: int
    reviewed: int
    expires_at: datetime

    @property
    def handed_in(self) -> int:
        return self.assignments - self.available - self.pending


class MTurkClient:
    def __init__(self, account: Account) -> None:
        self._account = account
        with _session_lock:
            self._boto = _session().client(
                "mturk",
                region_name="us-east-1",
                endpoint_url=account.endpoint,
                aws_access_key_id=account.key_id,
                aws_secret_access_key=account.secret,
                aws_session_token=account.session_token or None,
                config=Config(
                    defaults_mode="standard",
                    connect_timeout=10,
                    read_timeout=20,
                    retries={"mode": "standard", "total_max_attempts": 4},
                ),
            )

    def balance(self) -> Decimal:
        return Decimal(self._call("get_account_balance")["AvailableBalance"])

    def create_qualification(self, name: str, description: str) -> str:
        try:
            reply = self._call(
                "create_qualification_type",
                Name=name,
                Description=description,
                QualificationTypeStatus="Active",
            )
        except RefusedError as refusal:
            if "already created" not in str(refusal):
                raise
        else:
            return str(reply["QualificationType"]["QualificationTypeId"])
        for found in self._pages(
            "list_qualification_types",
            "QualificationTypes",
            Query=name,
            MustBeRequestable=False,
            MustBeOwnedByCaller=True,
        ):
            if found["Name"] == name:
                return str(found["QualificationTypeId"])
        raise UnansweredError(f"MTurk does not list the qualification '{name}' yet. Try later.")

    def grant(self, qualification: str, worker: str) -> None:
        self._call(
            "associate_qualification_with_worker",
            QualificationTypeId=qualification,
            WorkerId=worker,
            IntegerValue=1,
            SendNotification=False,
        )

    def revoke(self, qualification: str, worker: str) -> None:
        self._call_once(
            "does not exist",
            "disassociate_qualification_from_worker",
            QualificationTypeId=qualification,
            WorkerId=worker,
        )

    def create_hit(self, hit: NewHit) -> str:
        """MTurk remembers the token for 24 hours. After that, look with `find_hit` first."""
        try:
            reply = self._call(
                "create_hit",
                UniqueRequestToken=hit.token,
                RequesterAnnotation=hit.token,
                Question=external_question(hit.url),
                Title=hit.title,
                Description=hit.description,
                Keywords=hit.keywords,
                Reward=f"{hit.reward:.2f}",
                MaxAssignments=hit.assignments,
                LifetimeInSeconds=hit.lifetime_seconds,
                AssignmentDurationInSeconds=hit.duration_seconds,
                QualificationRequirements=hit.requirements,
            )
        except RefusedError as refusal:
            if "hitalreadyexists" not in str(refusal).lower():
                raise
            named = _ID.search(str(refusal).replace(hit.token, ""))
            if existing := named.group() if named else self.find_hit(hit.token):
                return existing
            raise UnansweredError("MTurk has the HIT but does not list it yet.") from None
        return str(reply["HIT"]["HITId"])

    def find_hit(self, token: str) -> str | None:
        return next((hit.id for hit in self.hits() if hit.token == token), None)

    def hits(self) -> Iterator[Hit]:
        return map(_hit, self._pages("list_hits", "HITs"))

    def hit(self, hit_id: str) -> Hit:
        return _hit(self._call("get_hit", HITId=hit_id)["HIT"])

    def grow(self, hit: Hit, to: int) -> None:
        # The token holds the present size, so a repeated request cannot add places twice.
        token = f"{hit.token}-from-{hit.assignments}"
        self._call_once(
            token,
            "create_additional_assignments_for_hit",
            HITId=hit.id,
            NumberOfAdditionalAssignments=to - hit.assignments,
            UniqueRequestToken=token,
        )

    def set_expiry(self, hit_id: str, moment: datetime) -> None:
        self._call_once(
            "already been processed", "update_expiration_for_hit", HITId=hit_id, ExpireAt=moment
        )

    def assignments(self, hit_id: str) -> list[RemoteSubmission]:
        found = self._pages("list_assignments_for_hit", "Assignments", HITId=hit_id)
        return [_submission(assignment) for assignment in found]

    def approve(self, assignment_id: str, *, overturn: bool = False) -> Status:
        return self._review("approve_assignment", assignment_id, OverrideRejection=overturn)

    def reject(self, assignment_id: str, reason: str) -> Status:
        return self._review("reject_assignment", assignment_id, RequesterFeedback=reason)

    def send_bonus(
        self, *, assignment_id: str, worker: str, amount: Decimal, reason: str, token: str
    ) -> None:
        """The token is also written into the reason, where it outlives MTurk's 24 hours."""
        if not self.has_bonus(assignment_id, token):
            self._call_once(
                token,
                "send_bonus",
                WorkerId=worker,
                AssignmentId=assignment_id,
                BonusAmount=f"{amount:.2f}",
                Reason=f"{reason} (reference {token})",
                UniqueRequestToken=token,
            )

    def bonuses(self, assignment_id: str) -> list[dict[str, Any]]:
        return list(self._pages("list_bonus_payments", "BonusPayments", AssignmentId=assignment_id))

    def has_bonus(self, assignment_id: str, token: str) -> bool:
        return any(token in bonus.get("Reason", "") for bonus in self.bonuses(assignment_id))

    def _review(self, operation: str, assignment_id: str, **fields: object) -> Status:
        """Returns the status that now stands, which an earlier review may have settled."""
        try:
            self._call(operation, AssignmentId=assignment_id, **fields)
        except RefusedError as refusal:
            if "with a status of" not in str(refusal):
                raise
            reply = self._call("get_assignment", AssignmentId=assignment_id)
            return _submission(reply["Assignment"]).status
        return Status.APPROVED if operation == "approve_assignment" else Status.REJECTED

    def _call_once(self, sign_of_repeat: str, operation: str, **fields: object) -> None:
        """MTurk answers a repeat with an error, which here means that the work is done."""
        try:
            self._call(operation, **fields)
        except RefusedError as refusal:
            if sign_of_repeat not in str(refusal):
                raise

    def _pages(self, operation: str, key: str, **fields: object) -> Iterator[dict[str, Any]]:
        while True:
            page = self._call(operation, MaxResults=_PAGE_SIZE, **fields)
            yield from page.get(key, [])
            if not page.get("NextToken"):
                return
            fields["NextToken"] = page["NextToken"]

    def _call(self, operation: str, **fields: object) -> dict[str, Any]:
        try:
            return dict(getattr(self._boto, operation)(**fields))
        except ClientError as error:
            reply = error.response
            code = reply.get("TurkErrorCode") or reply["Error"].get("Code")
            said = self._hide(f"{reply['Error'].get('Message')} ({code})")
            if reply["ResponseMetadata"]["HTTPStatusCode"] >= 500 or "Throttl" in said:
                raise UnansweredError(f"MTurk is not answering for now: {said}") from None
            raise RefusedError(f"MTurk refused {operation}: {said}") from None
        except BotoCoreError as error:
            raise UnansweredError(
                f"No reply from MTurk ({type(error).__name__}). "
                f"Check that {self._account.endpoint} can be reached."
            ) from None

    def _hide(self, text: str) -> str:
        account = self._account
        return without_secrets(text, account.key_id, account.secret, account.session_token)


def _hit(fields: dict[str, Any]) -> Hit:
    return Hit(
        id=fields["HITId"],
        token=fields.get("RequesterAnnotation", ""),
        assignments=fields["MaxAssignments"],
        available=fields["NumberOfAssignmentsAvailable"],
        pending=fields["NumberOfAssignmentsPending"],
        reviewed=fields["NumberOfAssignmentsCompleted"],
        expires_at=fields["Expiration"],
    )


def _submission(fields: dict[str, Any]) -> RemoteSubmission:
    return RemoteSubmission(
        id=fields["AssignmentId"],
        worker=fields["WorkerId"],
        status=Status(fields["AssignmentStatus"].lower()),
        receipt=receipt_in(fields.get("Answer", "")),
    )
