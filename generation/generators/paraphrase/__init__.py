"""Metaphoric paraphrase (Stowe, Beck and Gurevych 2021, section 4): free, controlled and naive."""

from generation.generators.base import Generator, TryField
from generation.generators.paraphrase import options
from generation.generators.paraphrase.mapping_menu import MENU_FILE, read_menu
from generation.generators.paraphrase.prompts import check_item

GENERATORS = [
    Generator(
        name="paraphrase-free",
        summary="T5 rewrites a literal sentence with a metaphor of its own choice.",
        options=options.FreeOptions,
        load=f"{__name__}.t5:Paraphraser",
        check_item=check_item,
        train_options=options.FreeTrainOptions,
        check_training_item=check_item,
        train=f"{__name__}.t5:train_free",
        input_label="Literal sentence",
    ),
    Generator(
        name="paraphrase-controlled",
        summary="T5 rewrites a literal sentence with a metaphor from the item's source domain.",
        options=options.ControlledOptions,
        load=f"{__name__}.t5:Paraphraser",
        check_item=check_item,
        train_options=options.ControlledTrainOptions,
        check_training_item=check_item,
        train=f"{__name__}.t5:train_controlled",
        input_label="Literal sentence",
        try_fields=[TryField("mapping", "Mapping", choices=read_menu, choices_file=MENU_FILE)],
    ),
    Generator(
        name="paraphrase-naive",
        summary="A metaphor-naive baseline: the most probable of several varied paraphrases.",
        options=options.NaiveOptions,
        load=f"{__name__}.naive:NaiveParaphraser",
        check_item=check_item,
        input_label="Literal sentence",
    ),
]
