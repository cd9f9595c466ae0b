"""The documents that a draft's items come from, or seem to."""

from collections import Counter

from annotation.planning.survey import Survey
from annotation.rounds.documents import Fields, chosen_field
from annotation.stats.documents import looks_like_grouping
from metaphorum.corpora.bulk import chunks
from metaphorum.corpora.models import Item


def effective_documents(survey: Survey) -> int | None:
    """How many documents of one length would tell as much. None where items are independent."""
    fields = _fields(survey)
    field = chosen_field(survey.protocol.document, fields) or ""
    lengths = Counter(_values(fields, field))
    alone = lengths.pop("", 0)
    if len(lengths) + bool(alone) < 2 or max(lengths.values()) < 2:
        return None
    squares = alone + sum(length**2 for length in lengths.values())
    return max(round(len(fields) ** 2 / squares), 2)


def possible_documents(survey: Survey) -> dict[str, int]:
    """The fields that look like a grouping, and their numbers of values, until one is chosen."""
    fields = _fields(survey)
    if chosen_field(survey.protocol.document, fields):
        return {}
    names = sorted({name for own in fields.values() for name in own})
    return {
        name: len(set(values) - {""})
        for name in names
        if looks_like_grouping(name, values := _values(fields, name))
    }


def _fields(survey: Survey) -> Fields:
    items = Item.objects.filter(dataset=survey.round.dataset)
    found: Fields = {}
    for keys in chunks(item.key for item in survey.items):
        found |= dict(items.filter(key__in=keys).values_list("key", "fields"))
    return found


def _values(fields: Fields, name: str) -> list[str]:
    return ["" if own.get(name) is None else str(own[name]) for own in fields.values()]
