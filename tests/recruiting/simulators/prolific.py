"""Prolific's API as its OpenAPI file has it, for the real HTTP client.

The file does not list the filters, nor say which status follows UNREJECT.
"""

import json
import math
import re
from decimal import Decimal
from urllib.parse import parse_qsl, urlsplit

from tests.recruiting.simulators.prolific_site import (
    FILTERS,
    ParticipantSite,
    Study,
    new_id,
    with_fee,
)
from tests.recruiting.simulators.service import Refusal

TOKEN = "dummy-token-for-the-simulator"
WORKSPACE, PROJECT = "a" * 24, "b" * 24
_ROUTES = {
    "balance": "GET /workspaces/ID/balance/",
    "cost": "POST /study-cost-calculator/",
    "filters": "GET /filters/",
    "create_group": "POST /participant-groups/",
    "add_members": "POST /participant-groups/ID/participants/",
    "remove_members": "DELETE /participant-groups/ID/participants/",
    "draft": "POST /studies/",
    "study": "GET /studies/ID/",
    "grow": "PATCH /studies/ID/",
    "transition": "POST /studies/ID/transition/",
    "submissions": "GET /submissions/",
    "submission": "GET /submissions/ID/",
    "review": "POST /submissions/ID/transition/",
    "request_return": "POST /submissions/ID/request-return/",
    "prepare_bonus": "POST /submissions/bonus-payments/",
    "pay_bonus": "POST /bulk-bonus-payments/ID/pay/",
}
_TRANSITIONS = {
    "PUBLISH": (("UNPUBLISHED",), "ACTIVE"),
    "PAUSE": (("ACTIVE",), "PAUSED"),
    "START": (("PAUSED",), "ACTIVE"),
    "STOP": (("ACTIVE", "PAUSED"), "COMPLETED"),
}
_REVIEWS = {
    "APPROVE": ("AWAITING REVIEW", "APPROVED"),
    "REJECT": ("AWAITING REVIEW", "REJECTED"),
    "UNREJECT": ("REJECTED", "AWAITING REVIEW"),
}
_REQUIRED = ("name", "description", "total_available_places", "reward", "external_study_url")


def _error(status, detail, headers=None):
    fields = {"status": status, "error_code": 140007, "title": "Request failed", "detail": detail}
    return Refusal(status, {"error": fields}, headers)


def require(condition, detail, status=400):
    if not condition:
        raise _error(status, detail)


def _find(table, key):
    require(key in table, "Not found.", 404)
    return table[key]


class Prolific(ParticipantSite):
    def __init__(self, funds="1000.00"):
        super().__init__(funds)
        self._batches = {}

    @property
    def environment(self):
        return {
            "METAPHORUM_PROLIFIC_ENDPOINT": f"{self.origin}/api/v1",
            "METAPHORUM_PROLIFIC_TOKEN": TOKEN,
            "METAPHORUM_PROLIFIC_WORKSPACE": WORKSPACE,
            "METAPHORUM_PROLIFIC_PROJECT": PROJECT,
        }

    def route(self, request):
        url = urlsplit(request.path)
        if not url.path.startswith("/api/v1/"):
            return "page", lambda: self.page(request)
        given = request.headers.get("Authorization")
        require(given == f"Token {TOKEN}", f"'{given}' is not valid.", 401)
        body = json.loads(request.body) if request.body else dict(parse_qsl(url.query))
        line = f"{request.command} {url.path.removeprefix('/api/v1')}"
        for name, pattern in _ROUTES.items():
            if match := re.fullmatch(pattern.replace("ID", "([0-9a-f]{24})"), line):
                handler = getattr(self, f"api_{name}")
                status = 202 if name == "pay_bonus" else 200
                return name, lambda h=handler, m=match, s=status: (s, h(body, *m.groups()), {})
        raise _error(404, "Not found.")

    def failure(self):
        return _error(500, "Try again.")

    def throttled(self):
        return _error(429, "Too many requests.", {"Retry-After": "0"})

    def _afford(self, cents):
        require(cents <= self.balance * 100, "The workspace has insufficient funds.")

    def api_balance(self, body, workspace):
        require(workspace == WORKSPACE, "Not found.", 404)
        return {"available_balance": int(self.balance * 100), "currency_code": "USD"}

    def api_cost(self, body):
        return {"total_cost": float(with_fee(body["reward"]) * body["total_available_places"])}

    def api_filters(self, body):
        return {"results": [{"filter_id": name, **offer} for name, offer in FILTERS.items()]}

    def _check_filter(self, rule):
        if rule["filter_id"] in ("and", "or"):
            for part in rule["selected_filters"]:
                self._check_filter(part)
            return
        require(rule["filter_id"] in FILTERS, "Unknown filter.")
        offer = FILTERS[rule["filter_id"]]
        if offer["type"] == "range":
            bounds = rule["selected_range"].values()
            require(bounds, "At least one bound must be present.")
            require(all(offer["min"] <= at <= offer["max"] for at in bounds), "Out of range.")
        else:
            known = offer["choices"] or self.groups
            require(set(rule["selected_values"]) <= set(known), "Unknown choice.")

    def api_create_group(self, body):
        require(body["workspace_id"] == WORKSPACE and body["name"], "A field is missing.")
        self.groups[group := new_id()] = set()
        return {"id": group}

    def api_add_members(self, body, group):
        require(set(body["participant_ids"]) <= set(self.people), "Unknown participant.")
        _find(self.groups, group).update(body["participant_ids"])

    def api_remove_members(self, body, group):
        _find(self.groups, group).difference_update(body["participant_ids"])

    def api_draft(self, body):
        require(all(body.get(name) for name in _REQUIRED), "A required field is missing.")
        require(body["prolific_id_option"] == "url_parameters", "Unknown ID option.")
        require(body.get("project") == PROJECT, "Unknown project.")
        reward, minutes = body["reward"], body["estimated_completion_time"]
        require(isinstance(reward, int), "The reward is in whole cents.")
        require(reward * 60 >= 800 * minutes, "The reward is below the minimum hourly rate.")
        shortest = 2 + 2 * minutes + 2 * math.sqrt(minutes)
        require(body["maximum_allowed_time"] >= shortest, "The maximum time is too short.")
        for rule in body.get("filters", []):
            self._check_filter(rule)
        warnings = body.get("content_warnings", [])
        require(warnings in ([], ["sensitive"], ["explicit"]), "Unknown content warning.")
        study = Study(new_id(), body)
        self.studies[study.id] = study
        return self.api_study({}, study.id)

    def api_study(self, body, study_id):
        study = _find(self.studies, study_id)
        return {**study.fields, "id": study.id, "status": study.shown_status}

    def api_grow(self, body, study_id):
        study = _find(self.studies, study_id)
        if study.status != "UNPUBLISHED":
            require(set(body) == {"total_available_places"}, "A published study is frozen.")
            more = body["total_available_places"] - study.places
            require(more >= 0, "Places can only be increased.")
            self._afford(more * with_fee(study.fields["reward"]))
            if more and study.status == "COMPLETED":
                study.status = "ACTIVE"
        study.fields.update(body)
        return self.api_study({}, study_id)

    def api_transition(self, body, study_id):
        study = _find(self.studies, study_id)
        sources, target = _TRANSITIONS[body["action"]]
        require(study.shown_status in sources, f"The study is {study.shown_status}.")
        if body["action"] == "PUBLISH":
            self._afford(study.places * with_fee(study.fields["reward"]))
        study.status = target
        return self.api_study({}, study_id)

    def api_submissions(self, query):
        everything = _find(self.studies, query["study"]).submissions
        number, size = int(query.get("page", 1)), int(query.get("page_size", 20))
        require(size <= 100, "The page size is too large.")
        page = everything[(number - 1) * size : number * size]
        require(page or number == 1, "Invalid page.", 404)
        rows = [
            {"id": w.id, "participant_id": w.person.id, "status": w.status, "study_code": w.code}
            for w in page
        ]
        return {"results": rows}

    def api_submission(self, body, submission_id):
        work = _find(self.submissions, submission_id)
        return {
            "id": work.id,
            "participant": work.person.id,
            "study_id": work.study.id,
            "status": work.status,
            "entered_code": work.code,
            "bonus_payments": list(work.bonuses),
            "return_requested": "2026-01-01T00:00:00Z" if work.asked_to_return else None,
        }

    def api_review(self, body, submission_id):
        work = _find(self.submissions, submission_id)
        source, target = _REVIEWS[body["action"]]
        require(work.status in (source, target), f"The submission is {work.status}.")
        if target == "REJECTED":
            require(len(body["message"]) >= 100, "The message needs 100 characters.")
            categories = ("FAILED_CHECK", "LOW_EFFORT", "NO_DATA", "OTHER")
            require(body["rejection_category"] in categories, "Unknown category.")
        work.status, work.message = target, body.get("message", "")
        return self.api_submission({}, submission_id)

    def api_request_return(self, body, submission_id):
        work = _find(self.submissions, submission_id)
        require(isinstance(body.get("request_return_reasons"), list), "Give the reasons.")
        work.asked_to_return += body["request_return_reasons"]
        return self.api_submission({}, submission_id)

    def api_prepare_bonus(self, body):
        lines = [line.split(",") for line in body["csv_bonuses"].splitlines()]
        batch = [(_find(self.submissions, who), int(Decimal(sum_) * 100)) for who, sum_ in lines]
        require(all(work.study.id == body["study_id"] for work, _ in batch), "Wrong study.")
        self._batches[batch_id := new_id()] = batch
        return {"id": batch_id, "total_amount": sum(with_fee(cents) for _, cents in batch)}

    def api_pay_bonus(self, body, batch_id):
        """Like the real call, this pays again each time, and the money arrives later."""
        batch = _find(self._batches, batch_id)
        self._afford(cost := sum(with_fee(cents) for _, cents in batch))
        self._bonus_cost += cost
        self._bonuses_under_way += [(self.now() + self.bonus_delay, *line) for line in batch]
        self._deliver_bonuses()
        return "The payment will be made asynchronously."
