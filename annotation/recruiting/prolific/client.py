"""Prolific's API over HTTP. Amounts are decimals here, whatever unit each call uses."""

import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from functools import cache
from itertools import count
from typing import Any

import httpx

from annotation.recruiting.money import CENT, round_up_to_cent, to_cents
from annotation.recruiting.prolific.account import Account
from annotation.recruiting.remote import (
    RefusedError,
    RemoteSubmission,
    Status,
    UnansweredError,
    without_secrets,
)

_ATTEMPTS = 4
_PAGE_SIZE = 100
_LONGEST_WAIT_SECONDS = 5
_SHORTEST_REJECTION = 100
_REJECTION_CLOSE = (
    "If you believe that this decision is a mistake, please write to us through Prolific's "
    "messages, and we will look at your submission again."
)
_STATUSES = {
    "AWAITING REVIEW": Status.SUBMITTED,
    "APPROVED": Status.APPROVED,
    "PARTIALLY APPROVED": Status.APPROVED,
    "REJECTED": Status.REJECTED,
    "RETURNED": Status.RETURNED,
    "SCREENED OUT": Status.RETURNED,
    "TIMED-OUT": Status.TIMED_OUT,
}

# Loading the certificates takes longer than most calls.
_tls_context = cache(httpx.create_ssl_context)


@dataclass(frozen=True)
class Study:
    id: str
    status: str
    places: int


class ProlificClient:
    def __init__(self, account: Account) -> None:
        self._account = account
        self._http = httpx.Client(
            base_url=account.endpoint,
            headers={"Authorization": f"Token {account.token}"},
            timeout=20,
            verify=_tls_context(),
        )

    def balance(self) -> tuple[Decimal, str]:
        """What the workspace can spend, and in which currency."""
        reply = self._call("GET", f"/workspaces/{self._account.workspace}/balance/")
        return _amount(reply["available_balance"]), reply["currency_code"]

    def fee(self, reward: Decimal) -> Decimal:
        """The fee and tax on one reward or bonus; the rate depends on the account."""
        body = {"reward": to_cents(reward), "total_available_places": 1}
        return _amount(self._call("POST", "/study-cost-calculator/", body)["total_cost"]) - reward

    def filters(self) -> dict[str, dict[str, Any]]:
        """Those that the workspace can use, by ID."""
        reply = self._call("GET", f"/filters/?workspace_id={self._account.workspace}")
        return {found["filter_id"]: found for found in reply["results"]}

    def create_group(self, name: str) -> str:
        body = {"name": name, "workspace_id": self._account.workspace}
        return str(self._call("POST", "/participant-groups/", body)["id"])

    def add_to_group(self, group: str, participants: Sequence[str]) -> None:
        body = {"participant_ids": list(participants)}
        self._call("POST", f"/participant-groups/{group}/participants/", body)

    def remove_from_group(self, group: str, participants: Sequence[str]) -> None:
        body = {"participant_ids": list(participants)}
        self._call("DELETE", f"/participant-groups/{group}/participants/", body)

    def draft_study(self, body: Mapping[str, Any]) -> str:
        """A draft costs nothing, so one whose reply is lost is simply left behind."""
        return str(
            self._call("POST", "/studies/", {**body, "project": self._account.project})["id"]
        )

    def study(self, study_id: str) -> Study:
        reply = self._call("GET", f"/studies/{study_id}/")
        return Study(reply["id"], reply["status"], reply["total_available_places"])

    def transition(self, study_id: str, action: str) -> None:
        self._call("POST", f"/studies/{study_id}/transition/", {"action": action})

    def set_places(self, study_id: str, places: int) -> None:
        self._call("PATCH", f"/studies/{study_id}/", {"total_available_places": places})

    def submissions(self, study_id: str) -> Iterator[RemoteSubmission]:
        for number in count(1):
            query = httpx.QueryParams(
                study=study_id, page=number, page_size=_PAGE_SIZE, ordering="started_at"
            )
            try:
                page = self._call("GET", f"/submissions/?{query}")
            except NotFoundError:
                if number == 1:
                    raise
                return
            for found in page["results"]:
                yield RemoteSubmission(
                    id=found["id"],
                    worker=found["participant_id"],
                    status=_STATUSES.get(found["status"], Status.WORKING),
                    receipt=found.get("study_code") or "",
                )
            # The specification promises no link to the next page.
            if len(page["results"]) < _PAGE_SIZE:
                return

    def submission(self, submission_id: str) -> tuple[str, RemoteSubmission]:
        """The ID of the submission's study, and the submission with its bonuses."""
        found = self._call("GET", f"/submissions/{submission_id}/")
        return found["study_id"], RemoteSubmission(
            id=found["id"],
            worker=found["participant"],
            status=_STATUSES.get(found["status"], Status.WORKING),
            receipt=found.get("entered_code") or "",
            bonuses=tuple(_amount(cents) for cents in found.get("bonus_payments") or ()),
            asked_to_return=bool(found.get("return_requested")),
        )

    def approve(self, submission_id: str) -> None:
        self._call("POST", f"/submissions/{submission_id}/transition/", {"action": "APPROVE"})

    def unreject(self, submission_id: str) -> None:
        self._call("POST", f"/submissions/{submission_id}/transition/", {"action": "UNREJECT"})

    def request_return(self, submission_id: str, reason: str) -> None:
        """Each call sends the participant a message."""
        body = {"request_return_reasons": [reason]}
        self._call("POST", f"/submissions/{submission_id}/request-return/", body)

    def reject(self, submission_id: str, reason: str, category: str) -> None:
        message = reason if len(reason) >= _SHORTEST_REJECTION else f"{reason} {_REJECTION_CLOSE}"
        body = {"action": "REJECT", "message": message, "rejection_category": category}
        self._call("POST", f"/submissions/{submission_id}/transition/", body)

    def prepare_bonus(
        self, study_id: str, submission_id: str, amount: Decimal
    ) -> tuple[str, Decimal]:
        """Returns the unpaid batch's ID and its cost with fees."""
        body = {"study_id": study_id, "csv_bonuses": f"{submission_id},{amount:.2f}"}
        reply = self._call("POST", "/submissions/bonus-payments/", body)
        return reply["id"], _amount(reply["total_amount"])

    def pay_bonus(self, batch: str) -> None:
        """Repeating this pays again. After an `UnansweredError`, look at the submission."""
        self._call("POST", f"/bulk-bonus-payments/{batch}/pay/")

    def _call(self, method: str, path: str, body: object = None) -> Any:
        """Only a throttled request is sent again: it alone is known to have done nothing."""
        for attempt in range(1, _ATTEMPTS + 1):
            response = self._send(method, path, body)
            if response.status_code != httpx.codes.TOO_MANY_REQUESTS or attempt == _ATTEMPTS:
                break
            wait = response.headers.get("Retry-After", "")
            time.sleep(min(int(wait) if wait.isdecimal() else attempt, _LONGEST_WAIT_SECONDS))
        if response.is_server_error:
            raise UnansweredError(f"Prolific failed with status {response.status_code}.")
        if not response.is_success:
            said = without_secrets(response.text, self._account.token)[:500]
            refusal = NotFoundError if response.status_code == 404 else RefusedError
            raise refusal(f"Prolific refused {method} {path} ({response.status_code}): {said}")
        try:
            return response.json(parse_float=Decimal) if response.content else None
        except ValueError:
            # The status says that it worked; paying a bonus is answered in plain words.
            if response.status_code == httpx.codes.ACCEPTED:
                return None
            raise UnansweredError(f"Prolific's reply to {method} {path} is not JSON.") from None

    def _send(self, method: str, path: str, body: object) -> httpx.Response:
        try:
            return self._http.request(method, path, json=body)
        except (httpx.ConnectError, httpx.ConnectTimeout):
            raise RefusedError(
                f"Could not connect to Prolific. Check that {self._account.endpoint} is reachable."
            ) from None
        except httpx.HTTPError as error:
            raise UnansweredError(f"No reply from Prolific ({type(error).__name__}).") from None


class NotFoundError(RefusedError):
    """Prolific knows nothing by that ID."""


def _amount(cents: int | Decimal) -> Decimal:
    return round_up_to_cent(cents * CENT)
