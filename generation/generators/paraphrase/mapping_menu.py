"""The mappings that the try-it page offers, stored with a controlled checkpoint."""

import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from generation.generators.base import Choice
from generation.modelling.examples import Example
from generation.pairs.records import DOMAIN_FIELDS, domain_name, domains_of

MENU_FILE = "mappings.json"
_MOST_FROM_PAIRS = 700

Entry = tuple[str, str, str]
"""A label, a target domain and a source domain."""


def metanet_menu(path: Path) -> list[Entry]:
    # The web process imports this module, and may not have rdflib.
    from generation.pairs.metanet import read_metanet

    entries = []
    for mapping in read_metanet(path).mappings:
        target, source = domain_name(mapping.target), domain_name(mapping.source)
        entries.append((f"{target} → {source} ({mapping.name.replace('_', ' ')})", target, source))
    return entries


def pairs_menu(pairs: Sequence[Example]) -> list[Entry]:
    counts = Counter(domains_of(pair.fields) for pair in pairs)
    common = (mapping for mapping, _ in counts.most_common(_MOST_FROM_PAIRS) if all(mapping))
    return [(f"{target} → {source}", target, source) for target, source in common]


def write_menu(folder: Path, entries: Sequence[Entry]) -> None:
    (folder / MENU_FILE).write_text(json.dumps({"version": 1, "mappings": sorted(entries)}))


def read_menu(file: Path) -> list[Choice]:
    return [
        Choice(label, dict(zip(DOMAIN_FIELDS, domains, strict=True)))
        for label, *domains in json.loads(file.read_bytes())["mappings"]
    ]
