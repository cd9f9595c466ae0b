"""Whom a round needs, and how a marketplace's list describes the work to them."""

from statistics import mean

from babel import Locale

from annotation.recruiting.pace import length_of
from annotation.rounds.launching.size import sample_stimuli
from annotation.rounds.models import Round
from metaphorum.ui.writing_systems import tag_of

_LONGEST_SENTENCE = 200


def language_name(tag: str) -> str:
    return str(Locale("en").languages.get(_without_variant(tag), tag))


def languages_needed(round: Round) -> list[str]:
    """Of the judged texts, of inputs that are shown, and of the guidelines, where it names them."""
    protocol = round.protocol
    shows_input = any(question.show_input for question in protocol.questions)
    named = [
        protocol.judged_language,
        protocol.input_language if shows_input else None,
        protocol.guidelines_language,
    ]
    return list(dict.fromkeys(_without_variant(tag) for tag in named if tag))


def is_in_english(round: Round) -> bool:
    """As far as the round says, or else as far as its texts show."""
    if round.protocol.judged_language or set(languages_needed(round)) - {"en"}:
        return languages_needed(round) == ["en"]
    foreign = [tag_of(shown.text).lang != "en" for shown in sample_stimuli(round)]
    return 2 * sum(foreign) <= len(foreign)


def listing_of(round: Round) -> tuple[str, str]:
    """A title and a description, in English like the marketplaces' own pages."""
    protocol, lengths = round.protocol, [length_of(each.text) for each in sample_stimuli(round)]
    texts = "short sentences" if mean(lengths or [0]) <= _LONGEST_SENTENCE else "texts"
    languages = [language_name(tag) for tag in languages_needed(round)]
    written = f" in {' and '.join(languages)}" if languages not in ([], ["English"]) else ""
    if protocol.lineup:
        title = f"Compare texts{written} side by side"
        return title, f"Read texts{written} and compare them, for a research study."
    return (
        f"Rate {texts}{written}",
        f"Read {texts}{written} and answer questions about them, for a research study.",
    )


def _without_variant(tag: str) -> str:
    return tag.partition("-")[0].lower()
