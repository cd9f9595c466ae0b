"""The fields of a round's items, and which of them says what document an item is from."""

from django.db.models import QuerySet

from annotation.rounds.models import Round, Unit
from annotation.stats.documents import DOCUMENT, INDEPENDENT, document_field
from metaphorum.corpora.models import Item

Fields = dict[str, dict[str, object]]


def item_fields(round: Round) -> Fields:
    """By item: its extra fields, its label if it has one, and the document of an import."""
    return _fields(round, Item.objects.filter(pk__in=Unit.objects.of(round).values("item_id")))


def _fields(round: Round, items: QuerySet[Item]) -> Fields:
    found = {
        key: fields | ({"label": label} if label else {})
        for key, label, fields in items.values_list("key", "label", "fields").iterator()
    }
    for key, name in round.documents.values_list("item_key", "name").iterator():
        found.setdefault(key, {})[DOCUMENT] = name
    return found


def chosen_field(chosen: str | None, fields: Fields) -> str | None:
    """The field that names documents; "none" if the protocol says so, and None if nobody has."""
    names = {name for own in fields.values() for name in own}
    if chosen:
        # A sample may lack a field that the dataset has.
        return chosen if chosen in names else INDEPENDENT
    return document_field(None, names) or None


def documents_of(round: Round) -> dict[str, str]:
    """By item, for those that are from a document."""
    fields = item_fields(round)
    return _documents(fields, chosen_field(round.protocol.document, fields) or "")


def documents_in_dataset(round: Round) -> dict[str, str]:
    """As `documents_of`, with the items outside the round's sample."""
    field = chosen_field(round.protocol.document, item_fields(round))
    if field is None or field == INDEPENDENT:
        return {}
    return _documents(_fields(round, Item.objects.filter(dataset=round.dataset)), field)


def _documents(fields: Fields, field: str) -> dict[str, str]:
    return {key: str(own[field]) for key, own in fields.items() if own.get(field) not in (None, "")}
