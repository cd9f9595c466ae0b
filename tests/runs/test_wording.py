"""Forms show these strings through `gettext`, where `makemessages` cannot see them."""

from pathlib import Path

import polib

import generation
from generation.generators import all_generators
from generation.metrics.catalogue import all_metrics
from generation.mining.options import BuildOptions, DrawOptions, MineOptions
from generation.pairs.builders import BUILDERS


def shown_strings():
    models = [BuildOptions, MineOptions, DrawOptions]
    models += [builder.options for builder in BUILDERS.all().values()]
    for metric in all_metrics().values():
        yield metric.description
        models.append(metric.scorer.Options)
    for generator in all_generators().values():
        yield from (generator.summary, generator.input_label)
        yield from (field.label for field in generator.try_fields)
        models += filter(None, [generator.options, generator.train_options])
    yield from (field.description for model in models for field in model.model_fields.values())


def test_generators_metrics_builders_and_their_options_are_described_in_chinese():
    translated = {
        entry.msgid
        for path in Path(generation.__file__).parent.rglob("django.po")
        for entry in polib.pofile(str(path)).translated_entries()
    }
    assert set(shown_strings()) - translated == set()
