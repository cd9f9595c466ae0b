"""The simulated Prolific's state, and what participants can do on its site."""

import secrets
from dataclasses import dataclass, field
from decimal import ROUND_HALF_UP, Decimal
from urllib.parse import parse_qs, urlsplit

from tests.recruiting.simulators.service import Service

COUNTRIES = {
    "0": "United Kingdom",
    "1": "United States",
    "2": "Ireland",
    "3": "Germany",
    "45": "Canada",
    "50": "Australia",
    "68": "New Zealand",
    "70": "China",
}
LANGUAGES = {"12": "Chinese", "19": "English", "26": "German", "80": "Mandarin", "90": "Polish"}
_NUMBERS = {"type": "range", "data_type": "integer"}
_GROUPS = {"type": "select", "data_type": "ParticipantGroupID", "choices": {}}
FILTERS = {
    "age": _NUMBERS | {"min": 18, "max": 100},
    "approval_rate": _NUMBERS | {"min": 0, "max": 100},
    "approval_numbers": _NUMBERS | {"min": 0, "max": 10_000},
    "participant_group_allowlist": _GROUPS,
    "participant_group_blocklist": _GROUPS,
} | {
    name: {"type": "select", "data_type": "ChoiceID", "choices": choices}
    for name, choices in [
        ("current-country-of-residence", COUNTRIES),
        ("fluent-languages", LANGUAGES),
        ("first-language", LANGUAGES),
    ]
}
HOLDS_A_PLACE = ("ACTIVE", "AWAITING REVIEW", "APPROVED")


def new_id():
    return secrets.token_hex(12)


def with_fee(cents):
    return cents + int((cents * Decimal("0.333")).quantize(1, ROUND_HALF_UP))


@dataclass(eq=False)
class Person:
    id: str
    country: str = "United States"
    approval_rate: int = 99
    approved: int = 50
    age: int = 30
    languages: tuple = ("English",)


@dataclass(eq=False)
class Submission:
    id: str
    study: "Study"
    person: Person
    started_at: float
    status: str = "ACTIVE"
    code: str | None = None
    message: str = ""
    bonuses: list = field(default_factory=list)
    asked_to_return: list = field(default_factory=list)


@dataclass(eq=False)
class Study:
    id: str
    fields: dict
    status: str = "UNPUBLISHED"
    submissions: list = field(default_factory=list)

    @property
    def places(self):
        return self.fields["total_available_places"]

    @property
    def tries(self):
        return self.fields.get("submissions_config", {}).get("max_submissions_per_participant", 1)

    def count(self, *statuses):
        return sum(submission.status in statuses for submission in self.submissions)

    @property
    def shown_status(self):
        full = self.count("AWAITING REVIEW", "APPROVED") >= self.places
        if not full or self.status != "ACTIVE":
            return self.status
        return "AWAITING REVIEW" if self.count("AWAITING REVIEW") else "COMPLETED"


class ParticipantSite(Service):
    def __init__(self, funds):
        super().__init__()
        self.funds = Decimal(funds)
        self.people, self.studies, self.submissions, self.groups = {}, {}, {}, {}
        self.bonus_delay = 0
        self._bonuses_under_way = []
        self._bonus_cost = 0

    @property
    def balance(self):
        """A published study holds the money for all of its places until it is stopped."""
        cents = self._bonus_cost
        for study in self.studies.values():
            is_open = study.status in ("ACTIVE", "PAUSED")
            places = study.places if is_open else study.count(*HOLDS_A_PLACE)
            cents += places * with_fee(study.fields["reward"])
        return self.funds - Decimal(cents) / 100

    def earnings(self, person):
        own = [work for work in self.submissions.values() if work.person is person]
        rewards = sum(work.study.fields["reward"] for work in own if work.status == "APPROVED")
        return Decimal(rewards + sum(sum(work.bonuses) for work in own)) / 100

    def advance(self, seconds):
        super().advance(seconds)
        self._deliver_bonuses()
        for work in self.submissions.values():
            age = self.now() - work.started_at
            if work.status == "ACTIVE" and age > 60 * work.study.fields["maximum_allowed_time"]:
                work.status = "TIMED-OUT"
            elif work.status == "AWAITING REVIEW" and age > 21 * 86_400:
                work.status = "APPROVED"

    def _deliver_bonuses(self):
        for due, work, cents in list(self._bonuses_under_way):
            if due <= self.now():
                work.bonuses.append(cents)
                self._bonuses_under_way.remove((due, work, cents))

    def add_person(self, **traits):
        person = Person(new_id(), **traits)
        self.people[person.id] = person
        return person

    def _meets(self, person, rule):
        values, bounds = rule.get("selected_values"), rule.get("selected_range")

        def within(number):
            return bounds.get("lower", number) <= number <= bounds.get("upper", number)

        def speaks(languages):
            return bool(set(languages) & set(map(LANGUAGES.get, values)))

        return {
            "and": lambda: all(self._meets(person, part) for part in rule["selected_filters"]),
            "age": lambda: within(person.age),
            "approval_rate": lambda: within(person.approval_rate),
            "approval_numbers": lambda: within(person.approved),
            "fluent-languages": lambda: speaks(person.languages),
            "first-language": lambda: speaks(person.languages[:1]),
            "current-country-of-residence": lambda: person.country in map(COUNTRIES.get, values),
            "participant_group_allowlist": lambda: self._in_group(person, values),
            "participant_group_blocklist": lambda: not self._in_group(person, values),
        }[rule["filter_id"]]()

    def _in_group(self, person, groups):
        return any(person.id in self.groups[group] for group in groups)

    def studies_for(self, person):
        return [
            study
            for study in self.studies.values()
            if study.status == "ACTIVE"
            and study.count(*HOLDS_A_PLACE) < study.places
            and all(self._meets(person, rule) for rule in study.fields.get("filters", []))
            and sum(work.person is person for work in study.submissions) < study.tries
        ]

    def start(self, person, study):
        assert any(study is offered for offered in self.studies_for(person))
        work = Submission(new_id(), study, person, self.now())
        study.submissions.append(work)
        self.submissions[work.id] = work
        return work

    def study_url(self, work, **tampered):
        values = {"PROLIFIC_PID": work.person.id, "STUDY_ID": work.study.id, "SESSION_ID": work.id}
        url = work.study.fields["external_study_url"]
        for name, value in (values | tampered).items():
            url = url.replace("{{%" + name + "%}}", value)
        return url

    def give_back(self, work):
        work.status = "RETURNED"

    def complete(self, work, code):
        """Any code is taken, right or wrong; one that comes after the time-out changes nothing."""
        if work.status == "ACTIVE":
            work.status, work.code = "AWAITING REVIEW", code

    def page(self, request):
        """`/start/<submission>` stands for the signed-in participant's way into the study."""
        url = urlsplit(request.path)
        if url.path.startswith("/start/"):
            work = self.submissions[url.path.removeprefix("/start/")]
            cookie = f"submission={work.id}; Path=/"
            return 302, "", {"Location": self.study_url(work), "Set-Cookie": cookie}
        if url.path != "/submissions/complete":
            return 404, "<h1>Not found</h1>", {}
        work = self.submissions[request.headers["Cookie"].removeprefix("submission=")]
        self.complete(work, parse_qs(url.query)["cc"][0])
        return 200, "<h1>Submission received</h1>", {}
