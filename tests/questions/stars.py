"""A question type that the product does not have: stars and a remark, in one answer."""

import json
from fractions import Fraction
from typing import Literal

from annotation.protocol.questions.base import ERASED, Question
from annotation.stats.criteria import Criterion
from metaphorum.errors import InputError


class Stars(Question):
    template = "stars.html"
    distance_in_points = True

    type: Literal["stars"] = "stars"

    def widget(self, value):
        return json.loads(value) if isinstance(value, str) else value or {}

    def read_form(self, form, field):
        if form.get(field):
            return {"stars": form[field], "remark": form.get(f"{field}-remark", "")}
        return None

    def parse(self, sent, shown=None):
        try:
            answer = json.loads(sent) if isinstance(sent, str) else sent
            stars, remark = int(answer["stars"]), str(answer["remark"])
        except (LookupError, TypeError, ValueError):
            stars = 0
        if not 1 <= stars <= 5:
            raise InputError("Give one to five stars.")
        return json.dumps({"stars": stars, "remark": remark})

    def simulate(self, share, shown):
        return {"stars": 1 + round(4 * share), "remark": "simulated"}

    def criteria(self):
        return [
            Criterion(f"{self.name}:stars", "scale", minimum=1, maximum=5),
            Criterion(f"{self.name}:remark", "text", "nominal"),
        ]

    def observations(self, value):
        return [(f"{self.name}:{part}", str(said)) for part, said in json.loads(value).items()]

    def describe(self, value):
        return "★" * json.loads(value)["stars"]

    def distance(self, gold, given):
        return Fraction(abs(json.loads(gold)["stars"] - json.loads(given)["stars"]))

    def erased(self, value):
        return json.dumps(json.loads(value) | {"remark": ERASED})
