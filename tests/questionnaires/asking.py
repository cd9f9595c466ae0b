"""A questionnaire, and people who answer it on the real pages."""

from annotation.rounds.people import invite
from tests.recruiting.working import Person

NATIVE = {"name": "native", "type": "choice", "options": ["yes", "no"], "prompt": "Native?"}
ONLY_NATIVES = NATIVE | {"admit": ["yes"]}
REMARKS = {"when": "after", "name": "remarks", "type": "text", "prompt": "Any remarks?"}


class Respondent(Person):
    """Answers the questions before the work, and stops at those after it."""

    def __init__(self, rating=3, **answers):
        super().__init__(rating=rating)
        self.answers, self.asked = {f"q_{name}": value for name, value in answers.items()}, 0

    def work(self, url):
        page = self.open(url)
        while not page.is_last and page.fields.get("questionnaire") != "after":
            assert page.response.status_code == 200
            if "questionnaire" in page.fields:
                self.asked += 1
                page = self.send(page, **self.answers)
            else:
                page = self.step(page)
        return page


def new_link(round):
    (link,) = invite(round=round, count=1).values()
    return link


def stored(round):
    sent = round.replies.exclude(submitted_at=None).order_by("id")
    return list(sent.values_list("answers", flat=True))
