"""The simulated MTurk's state, and what workers can do on its site."""

import secrets
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from html import escape
from urllib.parse import parse_qsl, urlencode

from tests.recruiting.simulators.service import Service

SCHEMAS = "http://mechanicalturk.amazonaws.com/AWSMechanicalTurkDataSchemas/"
HANDED_IN = ("Submitted", "Approved", "Rejected")


def new_id(first="3", length=30):
    return first + secrets.token_hex(length).upper()[: length - 1]


def with_commission(amount, percent):
    fee = (amount * percent / 100).quantize(Decimal("0.01"), ROUND_HALF_UP)
    return amount + max(fee, Decimal("0.01"))


@dataclass(eq=False)
class Worker:
    id: str
    country: str = "US"
    approval_rate: int = 99
    approved: int = 500
    qualifications: dict = field(default_factory=dict)

    def meets(self, rule):
        value = {
            "000000000000000000L0": self.approval_rate if self.approved >= 100 else 100,
            "00000000000000000040": self.approved,
            "00000000000000000060": 1,
            "00000000000000000071": self.country,
            **self.qualifications,
        }.get(rule["QualificationTypeId"])
        wanted = rule.get("IntegerValues") or [v["Country"] for v in rule.get("LocaleValues", [])]
        if value is None or rule["Comparator"] == "DoesNotExist":
            return value is None and rule["Comparator"] == "DoesNotExist"
        return {
            "Exists": lambda: True,
            "In": lambda: value in wanted,
            "EqualTo": lambda: value == wanted[0],
            "GreaterThanOrEqualTo": lambda: value >= wanted[0],
        }[rule["Comparator"]]()


@dataclass(eq=False)
class Assignment:
    id: str
    hit: "Hit"
    worker: Worker
    accepted_at: float
    status: str = "Accepted"
    submitted_at: float = 0
    answer: str = ""
    feedback: str = ""


@dataclass(eq=False)
class Hit:
    id: str
    fields: dict
    url: str
    places: int
    expires_at: float
    assignments: list = field(default_factory=list)
    unused_ids: list = field(default_factory=list)

    @property
    def place_cost(self):
        return with_commission(Decimal(self.fields["Reward"]), 40 if self.places >= 10 else 20)

    def count(self, *statuses):
        return sum(assignment.status in statuses for assignment in self.assignments)

    @property
    def available(self):
        return self.places - self.count("Accepted", *HANDED_IN)


class WorkerSite(Service):
    def __init__(self, funds):
        super().__init__()
        self.funds = Decimal(funds)
        self.workers, self.hits, self.assignments = {}, {}, {}
        self.bonuses = []

    @property
    def balance(self):
        """Creation reserves funds, approval charges them, rejection and expiry free them."""
        used = sum(with_commission(Decimal(bonus["BonusAmount"]), 20) for bonus in self.bonuses)
        for hit in self.hits.values():
            open_places = hit.available if self.now() < hit.expires_at else 0
            used += hit.place_cost * (open_places + hit.count("Accepted", "Submitted", "Approved"))
        return self.funds - used

    def earnings(self, worker):
        own = [a for a in self.assignments.values() if a.worker is worker]
        rewards = sum(Decimal(a.hit.fields["Reward"]) for a in own if a.status == "Approved")
        bonuses = (Decimal(b["BonusAmount"]) for b in self.bonuses if b["WorkerId"] == worker.id)
        return rewards + sum(bonuses)

    def advance(self, seconds):
        super().advance(seconds)
        for work in list(self.assignments.values()):
            fields = work.hit.fields
            deadline = work.accepted_at + fields["AssignmentDurationInSeconds"]
            review_by = work.submitted_at + fields.get("AutoApprovalDelayInSeconds", 2_592_000)
            if work.status == "Accepted" and self.now() > deadline:
                self.give_back(work)
            elif work.status == "Submitted" and self.now() > review_by:
                work.status = "Approved"

    def add_worker(self, **traits):
        worker = Worker(new_id("A", 14), **traits)
        self.workers[worker.id] = worker
        return worker

    def hits_for(self, worker):
        return [
            hit
            for hit in self.hits.values()
            if hit.available > 0
            and self.now() < hit.expires_at
            and all(worker.meets(rule) for rule in hit.fields.get("QualificationRequirements", []))
            and not any(assignment.worker is worker for assignment in hit.assignments)
        ]

    def accept(self, worker, hit):
        assert any(hit is offered for offered in self.hits_for(worker))
        assignment_id = hit.unused_ids.pop() if hit.unused_ids else new_id()
        assignment = Assignment(assignment_id, hit, worker, self.now())
        hit.assignments.append(assignment)
        self.assignments[assignment.id] = assignment
        return assignment

    def give_back(self, assignment):
        """A returned or abandoned assignment's ID passes to the next worker."""
        assignment.status = "Returned"
        assignment.hit.assignments.remove(assignment)
        assignment.hit.unused_ids.append(assignment.id)
        del self.assignments[assignment.id]

    def submit(self, assignment, form):
        assert assignment.status == "Accepted"
        answers = "".join(
            f"<Answer><QuestionIdentifier>{escape(name)}</QuestionIdentifier>"
            f"<FreeText>{escape(value)}</FreeText></Answer>"
            for name, value in form.items()
            if name != "assignmentId"
        )
        assignment.answer = (
            '<?xml version="1.0" encoding="ASCII"?><QuestionFormAnswers '
            f'xmlns="{SCHEMAS}2005-10-01/QuestionFormAnswers.xsd">{answers}</QuestionFormAnswers>'
        )
        assignment.status, assignment.submitted_at = "Submitted", self.now()

    def frame_url(self, hit, assignment=None, **tampered):
        query = {"assignmentId": "ASSIGNMENT_ID_NOT_AVAILABLE", "hitId": hit.id}
        if assignment:
            query |= {"assignmentId": assignment.id, "workerId": assignment.worker.id}
            query |= {"turkSubmitTo": self.origin}
        return f"{hit.url}{'&' if '?' in hit.url else '?'}{urlencode(query | tampered)}"

    def page(self, request):
        """`/work/<HIT>[/<assignment>]` frames a HIT; `/mturk/externalSubmit` takes its form."""
        parts = request.path.strip("/").split("/")
        if request.command == "POST" and parts == ["mturk", "externalSubmit"]:
            form = dict(parse_qsl(request.body.decode()))
            self.submit(self.assignments[form["assignmentId"]], form)
            return 200, "<h1>HIT submitted</h1>", {}
        if parts[0] != "work":
            return 404, "<h1>Not found</h1>", {}
        url = self.frame_url(self.hits[parts[1]], self.assignments.get(parts[-1]))
        return 200, f'<iframe src="{escape(url)}" width="900" height="680"></iframe>', {}
