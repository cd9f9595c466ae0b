"""The study that every load benchmark runs: three ratings from 1 to 4, five annotators a unit."""

CRITERIA = ("fluency", "similarity", "metaphoricity")
SYSTEMS = ("alder", "birch", "cedar", "rowan")
QUOTA = 5

_VERBS = ("crept", "poured", "marched", "drifted")


def source_text(number: int) -> str:
    return f"The evening came slowly over harbour {number}, and the boats went home."


def output_text(number: int, version: int) -> str:
    return f"The evening {_VERBS[version]} over harbour {number}, and the boats went home."
