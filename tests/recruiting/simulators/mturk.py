"""MTurk's requester API, with its documented limits and errors, for the real boto3 client."""

import json
import re
from decimal import Decimal
from urllib.parse import urlsplit
from xml.etree import ElementTree

from tests.recruiting.simulators.mturk_site import (
    HANDED_IN,
    SCHEMAS,
    Hit,
    WorkerSite,
    new_id,
    with_commission,
)
from tests.recruiting.simulators.service import Refusal

KEY_ID = "DUMMYKEYID0123456789"
SECRET = "dummy-secret-for-the-simulator"
DAY = 86_400
_LENGTHS = {"Title": 128, "Description": 2000, "Keywords": 1000, "RequesterAnnotation": 255}
_RANGES = {
    "LifetimeInSeconds": (30, 365 * DAY),
    "AssignmentDurationInSeconds": (30, 365 * DAY),
    "AutoApprovalDelayInSeconds": (0, 30 * DAY),
    "MaxAssignments": (1, 1_000_000_000),
    "MaxResults": (1, 100),
}


def require(condition, message, code="ParameterValidationError"):
    if not condition:
        fields = {"Message": message, "TurkErrorCode": f"AWS.MechanicalTurk.{code}"}
        raise Refusal(400, {"__type": "RequestError", **fields})


def _validate(body):
    for name, value in body.items():
        if name in _LENGTHS:
            require(len(value) <= _LENGTHS[name], f"{name} is too long")
        elif name in _RANGES:
            require(_RANGES[name][0] <= value <= _RANGES[name][1], f"{name} is out of range")
        elif name in ("Reward", "BonusAmount"):
            require(re.fullmatch(r"\d+(\.\d{1,2})?", value), f"{name} is not in whole cents")
        elif name == "UniqueRequestToken":
            require(1 <= len(value) <= 64, "The token is too long")
        elif name.endswith("Id"):
            require(re.fullmatch(r"[A-Z0-9]{1,64}", value), f"{name} is malformed")


def _page(body, key, rows):
    start = int(body.get("NextToken", 0))
    page = rows[start : start + body.get("MaxResults", 10)]
    # The last page that holds anything still carries a token.
    more = {"NextToken": str(start + len(page))} if page else {}
    return {key: page, "NumResults": len(page), **more}


class MTurk(WorkerSite):
    def __init__(self, funds="1000.00"):
        super().__init__(funds)
        self.qualifications = {}
        self._tokens = {}

    @property
    def environment(self):
        return {
            "METAPHORUM_MTURK_ENDPOINT": self.origin,
            "METAPHORUM_MTURK_ACCESS_KEY_ID": KEY_ID,
            "METAPHORUM_MTURK_SECRET_ACCESS_KEY": SECRET,
        }

    def route(self, request):
        if not (target := request.headers.get("X-Amz-Target")):
            return "page", lambda: self.page(request)
        key_id = re.search(r"Credential=([^/]*)/", request.headers["Authorization"])[1]
        if key_id != KEY_ID:
            message = f"The key {key_id} is not valid."
            raise Refusal(400, {"__type": "UnrecognizedClientException", "Message": message})
        operation = target.removeprefix("MTurkRequesterServiceV20170117.")
        body = json.loads(request.body)
        _validate(body)
        return operation, lambda: (200, getattr(self, operation)(body) or {}, {})

    def failure(self):
        return Refusal(500, {"__type": "ServiceFault", "Message": "Try again"})

    def throttled(self):
        return Refusal(400, {"__type": "ThrottlingException", "Message": "Rate exceeded"})

    def _refuse_repeat(self, body, code="DuplicateRequest"):
        when, message = self._tokens.get(body.get("UniqueRequestToken"), (0, ""))
        require(self.now() > when + DAY, message, code)

    def _remember(self, body, message=None):
        if token := body.get("UniqueRequestToken"):
            self._tokens[token] = (self.now(), message or f"Request {token} was already made.")

    def _afford(self, cost):
        require(cost <= self.balance, "This account has insufficient funds.", "InsufficientFunds")

    def _hit(self, body):
        require(body["HITId"] in self.hits, f"Hit {body['HITId']} does not exist.")
        return self.hits[body["HITId"]]

    def _assignment(self, body, *statuses):
        work = self.assignments.get(body["AssignmentId"])
        require(work and work.status in HANDED_IN, "The assignment does not exist.")
        message = "This operation can be called with a status of: Submitted"
        require(not statuses or work.status in statuses, message, "InvalidAssignmentState")
        return work

    def _show_hit(self, hit):
        return {
            "HITId": hit.id,
            "RequesterAnnotation": hit.fields.get("RequesterAnnotation", ""),
            "MaxAssignments": hit.places,
            "Expiration": int(hit.expires_at),
            "NumberOfAssignmentsAvailable": hit.available,
            "NumberOfAssignmentsPending": hit.count("Accepted"),
            "NumberOfAssignmentsCompleted": hit.count("Approved", "Rejected"),
        }

    def _show_assignment(self, work):
        return {
            "AssignmentId": work.id,
            "WorkerId": work.worker.id,
            "HITId": work.hit.id,
            "AssignmentStatus": work.status,
            "Answer": work.answer,
        }

    def GetAccountBalance(self, body):
        return {"AvailableBalance": f"{self.balance:.2f}"}

    def CreateQualificationType(self, body):
        message = "You have already created a QualificationType with this name."
        require(body["Name"] not in self.qualifications.values(), message, "Duplicate")
        self.qualifications[type_id := new_id()] = body["Name"]
        return {"QualificationType": {"QualificationTypeId": type_id, "Name": body["Name"]}}

    def ListQualificationTypes(self, body):
        rows = [{"QualificationTypeId": i, "Name": n} for i, n in self.qualifications.items()]
        return _page(body, "QualificationTypes", [r for r in rows if body["Query"] in r["Name"]])

    def AssociateQualificationWithWorker(self, body):
        require(body["QualificationTypeId"] in self.qualifications, "The type does not exist.")
        require(body["WorkerId"] in self.workers, "The worker does not exist.")
        held = self.workers[body["WorkerId"]].qualifications
        held[body["QualificationTypeId"]] = body["IntegerValue"]

    def DisassociateQualificationFromWorker(self, body):
        held = self.workers[body["WorkerId"]].qualifications
        require(body["QualificationTypeId"] in held, "The qualification does not exist.")
        del held[body["QualificationTypeId"]]

    def CreateHIT(self, body):
        self._refuse_repeat(body, "HitAlreadyExists")
        question, rules = body["Question"], body.get("QualificationRequirements", [])
        require(len(question.encode()) <= 65_535, "The question is too long.")
        require(max(map(ord, question)) < 0x10000, "The question holds an unsupported character.")
        url = ElementTree.fromstring(question).findtext(
            f"{{{SCHEMAS}2006-07-14/ExternalQuestion.xsd}}ExternalURL"
        )
        on_loopback = urlsplit(url).hostname in ("localhost", "127.0.0.1")
        require(url.startswith("https://") or on_loopback, "The URL must use HTTPS.")
        require(len(rules) <= 10, "There are too many requirements.")
        for rule in rules:
            countries = [locale["Country"] for locale in rule.get("LocaleValues", [])]
            require(len(countries) <= 30 and "UK" not in countries, "A locale is not valid.")
            type_id = rule["QualificationTypeId"]
            require(type_id.startswith("0000") or type_id in self.qualifications, "Unknown type.")
        expires_at = self.now() + body["LifetimeInSeconds"]
        hit = Hit(new_id(), body, url, body["MaxAssignments"], expires_at)
        self._afford(hit.place_cost * hit.places)
        self.hits[hit.id] = hit
        self._remember(body, f'The HIT with ID "{hit.id}" already exists.')
        return {"HIT": self._show_hit(hit)}

    def GetHIT(self, body):
        return {"HIT": self._show_hit(self._hit(body))}

    def ListHITs(self, body):
        return _page(body, "HITs", [self._show_hit(hit) for hit in self.hits.values()])

    def CreateAdditionalAssignmentsForHIT(self, body):
        self._refuse_repeat(body)
        hit, more = self._hit(body), body["NumberOfAdditionalAssignments"]
        crosses = hit.places < 10 <= hit.places + more
        require(not crosses, "A HIT cannot grow to 10.", "InvalidMaximumAssignmentsIncrease")
        self._afford(hit.place_cost * more)
        hit.places += more
        self._remember(body)

    def UpdateExpirationForHIT(self, body):
        hit = self._hit(body)
        repeat = f'The idempotency token "{hit.id}" has already been processed.'
        require(hit.expires_at != body["ExpireAt"], repeat)
        if hit.expires_at < self.now() < body["ExpireAt"]:
            self._afford(hit.place_cost * hit.available)
        hit.expires_at = body["ExpireAt"]

    def ListAssignmentsForHIT(self, body):
        listed = [work for work in self._hit(body).assignments if work.status in HANDED_IN]
        return _page(body, "Assignments", [self._show_assignment(work) for work in listed])

    def GetAssignment(self, body):
        return {"Assignment": self._show_assignment(self._assignment(body))}

    def ApproveAssignment(self, body):
        overturnable = ["Rejected"] if body.get("OverrideRejection") else []
        work = self._assignment(body, "Submitted", *overturnable)
        if work.status == "Rejected":
            require(self.now() < work.submitted_at + 30 * DAY, "It is too late to approve.")
            self._afford(work.hit.place_cost)
        work.status = "Approved"

    def RejectAssignment(self, body):
        require(0 < len(body["RequesterFeedback"]) <= 1024, "Feedback is required.")
        work = self._assignment(body, "Submitted")
        work.status, work.feedback = "Rejected", body["RequesterFeedback"]

    def SendBonus(self, body):
        self._refuse_repeat(body)
        require(self._assignment(body).worker.id == body["WorkerId"], "Wrong worker.")
        require(Decimal(body["BonusAmount"]) > 0, "A bonus must be above zero.")
        self._afford(with_commission(Decimal(body["BonusAmount"]), 20))
        self.bonuses.append(body)
        self._remember(body)

    def ListBonusPayments(self, body):
        paid = [bonus for bonus in self.bonuses if bonus["AssignmentId"] == body["AssignmentId"]]
        return _page(body, "BonusPayments", paid)
