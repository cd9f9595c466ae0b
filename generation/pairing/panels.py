"""What this app adds to other apps' pages."""

from generation.pairs.records import domains_of
from metaphorum.corpora.models import Dataset, Item


def has_pairs(dataset: Dataset) -> bool:
    first = Item.objects.filter(dataset=dataset).first()
    return bool(first and first.reference and all(domains_of(first.fields)))
