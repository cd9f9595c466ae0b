"""Forms show these strings through `gettext`, where `makemessages` cannot see them."""

from pathlib import Path

import polib

import generation
from generation.generators import all_generators
from generation.mining.options import BuildOptions, DrawOptions, MineOptions


def shown_strings():
    models = [BuildOptions, MineOptions, DrawOptions]
    for generator in all_generators().values():
        yield from (generator.summary, generator.input_label)
        yield from (field.label for field in generator.try_fields)
        models += filter(None, [generator.options, generator.train_options])
    yield from (field.description for model in models for field in model.model_fields.values())


def test_generators_and_their_options_are_described_in_chinese():
    translated = {
        entry.msgid
        for path in Path(generation.__file__).parent.rglob("django.po")
        for entry in polib.pofile(str(path)).translated_entries()
    }
    assert set(shown_strings()) - translated == set()
