"""Pages name fields by their labels, where commands name options and keys."""

import re

import polib
import pytest
from django.urls import reverse
from pydantic import BaseModel, Field, ValidationError

from annotation.judges.runs import JudgeOptions
from generation.generators import all_generators
from generation.mining.options import BuildOptions, DrawOptions, MineOptions
from generation.pairs.options import MetaNetOptions, PoetryOptions
from metaphorum.corpora.importing.kinds import IMPORT_KINDS
from metaphorum.corpora.importing.options import options_of
from metaphorum.errors import describe_faults
from metaphorum.ui.option_labels import OPTION_LABELS
from metaphorum.wording import for_page, in_language, on_page
from tests.marked_strings import PACKAGES, ROOT

OPTION = re.compile(r"(?<![A-Za-z0-9-])--[a-z{]")
LABELS = {"map": "Column mapping", "quoting": "Quoting", "sheet": "Sheet", "order": "Order"}


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Choose one with --sheet.", "Choose one with “Sheet”."),
        ("Use --map output=COLUMN.", "Use “Column mapping” set to “output=COLUMN”."),
        ("Use --map rank= and go on.", "Use “Column mapping” set to “rank=” and go on."),
        ('Use --map "item=Row id".', "Use “Column mapping” set to “item=Row id”."),
        ("Use --quoting none if so.", "Use “Quoting” set to “none” if so."),
        ("As in --order a,b, or not.", "As in “Order” set to “a,b”, or not."),
        ("It is bad. Correct it, or use --missing.", "It is bad. Correct it."),
        ("It is bad. Use --encoding, or save it again.", "It is bad. Save it again."),
        ("It is bad. Use --missing.\nRow 2: so is this.", "It is bad. \nRow 2: so is this."),
        ("“ls --all. Or --map” is no number.", "“ls --all. Or --map” is no number."),
    ],
)
def test_advice_names_the_pages_fields_or_is_left_out(message, shown):
    assert for_page(message, LABELS) == shown


def test_no_translated_message_keeps_an_option_on_a_page():
    labels = {n: o.label for kind in IMPORT_KINDS.values() for n, o in options_of(kind).items()}
    catalogues = [p for name in PACKAGES for p in (ROOT / name).rglob("zh_Hans/*/django.po")]
    entries = [e for path in catalogues for e in polib.pofile(path) if OPTION.search(e.msgid)]
    assert len(entries) > 50
    for entry in entries:
        for message in (entry.msgid, entry.msgstr):
            message = re.sub("`.*`", "", message.replace("--{role}", "--system"))
            assert not OPTION.search(for_page(message, labels) + for_page(message, {})), message


def test_a_fault_has_its_path_in_a_command_and_its_label_on_a_page():
    class Condition(BaseModel):
        answers: list[str] = Field(min_length=2)

    class Question(BaseModel):
        ask_if: Condition

    with pytest.raises(ValidationError) as caught:
        Question(ask_if={"answers": []})
    assert describe_faults(caught.value).startswith("ask_if.answers: List should have")
    with on_page({"answers": "Answers", "ask_if": "Ask only if"}):
        assert describe_faults(caught.value) == "“Ask only if”: give at least 2"
    with on_page({"ask_if": "提问条件"}), in_language("zh-hans"):
        assert describe_faults(caught.value) == "“提问条件”：至少需要 2 项"


def test_no_help_text_names_an_option_by_its_key():
    generators = all_generators().values()
    models = [JudgeOptions, MineOptions, BuildOptions, DrawOptions, MetaNetOptions, PoetryOptions]
    models += [each.options for each in generators] + [each.train_options for each in generators]
    keys = re.compile(rf"\b({'|'.join(key for key in OPTION_LABELS if '_' in key)}|auto)\b")
    said = {f.description or "" for m in models if m for f in m.model_fields.values()}
    assert len(said) > 100 and not list(filter(keys.search, said))


def test_a_refused_launch_names_the_forms_field(make_round, client_of, manager):
    round = make_round(["Same."], {"copier": ["Same."]}, rate_copies=False, launch=False)
    address = reverse("rounds:status", args=["study", round.name])
    page = client_of(manager).post(address, {"do": "launch"})
    assert "“Send copies for rating too” ticked" in page.text
