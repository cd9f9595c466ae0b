"""The paper's control codes, filled in from an item."""

from dataclasses import replace

from generation.generators.paraphrase.options import FreeOptions, FreeTrainOptions, NaiveOptions
from generation.modelling.examples import Example
from generation.modelling.prompts import fill_prompt, prompt_fields
from generation.pairs.records import DOMAIN_FIELDS, domains_of
from metaphorum.errors import InputError
from metaphorum.text import detokenise
from metaphorum.wording import gettext


def paraphrase_prompt(template: str, item: Example) -> str:
    """Corpora differ in tokenisation and in how they spell domains; the model sees one form."""
    domains = dict(zip(DOMAIN_FIELDS, domains_of(item.fields), strict=True))
    if missing := [name for name in prompt_fields(template) if domains.get(name) == ""]:
        raise InputError(
            gettext(
                "Controlled paraphrase needs a mapping, but “{text}” has no {missing}. Give each "
                "item the columns target_domain and source_domain (on the try-it page, pick a "
                "mapping), or use paraphrase-free.",
                text=item.text[:60],
                missing=" / ".join(missing),
            )
        )
    plain = replace(item, text=detokenise(item.text), fields={**item.fields, **domains})
    return fill_prompt(template, plain)


def check_item(options: FreeOptions | FreeTrainOptions | NaiveOptions, item: Example) -> None:
    paraphrase_prompt(options.prompt, item)
