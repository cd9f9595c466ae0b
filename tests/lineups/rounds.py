"""Questions and helpers for rounds of line-ups."""

import csv
import io

from annotation.rounds.engine.answering import submit
from annotation.rounds.engine.offers import Offer

SYSTEMS = ["zebrafinch", "quokka-xl", "narwhal-7b", "axolotl"]
BETTER = {"name": "better", "type": "preference", "prompt": "Which is better?"}
RANKING = {"name": "order", "type": "ranking", "prompt": "Rank them."}
ENDS = {"name": "ends", "type": "best-worst", "prompt": "Best and worst?"}
FLUENCY = {
    "name": "fluency",
    "type": "scale",
    "prompt": "Fluent?",
    "min": 1,
    "max": 4,
    "each": True,
}
REASON = {"name": "reason", "type": "text", "prompt": "Why?", "required": False}
FIGURATIVE = FLUENCY | {"name": "figurative", "prompt": "Figurative?", "max": 2}
IF_FIGURATIVE = {"ask_if": {"question": "figurative", "answers": ["2"]}}


def version(text):
    """`make_dataset` numbers the systems from 1, and here a higher number is better."""
    return int(text.split()[1])


def by_version(shown):
    """The slots from best to worst."""
    return sorted(shown.slots, key=lambda slot: -version(shown.outputs[slot - 1]))


def work(person, answers, tasks=None):
    """`answers` gives what to send for a stimulus. Returns the offers."""
    offers = []
    while len(offers) != tasks and isinstance(offer := person.look(), Offer):
        sent, key = answers(offer.stimulus), offer.submission_key
        submit(participant=person.participant, submission_key=key, sent=sent, go_on=False)
        offers.append(offer)
    return offers


def prefer_higher(shown):
    return {"better": str(by_version(shown)[0])}


def exported(cli, table, *options, round="pilot"):
    return list(
        csv.DictReader(io.StringIO(cli("export", table, f"study/{round}", *options).stdout))
    )
