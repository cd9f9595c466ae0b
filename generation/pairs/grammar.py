"""What a word must be like to stand in another's place: its inflection and its construction."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache

import lemminflect

from generation.pairs.framenet import Exemplar, Word

_UNIVERSAL_POS = {"v": "VERB", "n": "NOUN", "a": "ADJ"}
_TOKEN = re.compile(r"'?\w+|[^\w\s]")
_VOWEL_SOUND = re.compile(r"(?!uni|us[eu]|eu|one)[aeiou]|hour|hon(est|o)|heir")
_BE = frozenset(
    ["am", "is", "are", "was", "were", "be", "been", "being", "'s", "'re", "'m", "get", "got"]
)
_HAVE = frozenset(["have", "has", "had", "having", "'ve", "'d"])
_DETERMINERS = frozenset(
    [
        "a",
        "an",
        "the",
        "these",
        "those",
        "my",
        "your",
        "his",
        "its",
        "our",
        "their",
        "thy",
        "some",
        "any",
        "no",
        "every",
        "each",
        "another",
    ]
)
_OBJECT_STARTS = _DETERMINERS | frozenset(
    [
        "this",
        "her",
        "me",
        "you",
        "him",
        "it",
        "us",
        "them",
        "thee",
        "myself",
        "yourself",
        "himself",
        "herself",
        "itself",
        "ourselves",
        "themselves",
        "something",
        "anything",
        "nothing",
        "everything",
        "someone",
        "anyone",
        "everyone",
    ]
)
_CLAUSE_STARTS = frozenset(
    ["that", "i", "he", "she", "we", "they", "what", "how", "why", "whether", "if", "who"]
)
_PREPOSITIONS = frozenset(
    [
        "about",
        "across",
        "after",
        "against",
        "along",
        "around",
        "as",
        "at",
        "away",
        "back",
        "between",
        "by",
        "down",
        "for",
        "from",
        "in",
        "into",
        "of",
        "off",
        "on",
        "onto",
        "out",
        "over",
        "round",
        "through",
        "to",
        "together",
        "towards",
        "under",
        "up",
        "upon",
        "with",
    ]
)
AUXILIARIES = frozenset(
    ["be", "have", "do", "will", "would", "shall", "should", "can", "could", "may", "might", "must"]
)
_VERB_FOLLOWS = (AUXILIARIES - {"be", "have"}) | frozenset(
    ["i", "thou", "he", "she", "we", "they", "who", "which", "did", "does", "shalt", "wilt"]
)

# A construction counts as a word's own from this share of its examples; rarer ones are accidents.
_USUAL_SHARE = 0.08


@dataclass(frozen=True)
class Slot:
    """The place of one word in a sentence."""

    text: str
    start: int
    end: int

    @property
    def word(self) -> str:
        return self.text[self.start : self.end]

    @property
    def before(self) -> list[str]:
        """Up to two tokens before the word, in lower case, nearest first."""
        tokens = _TOKEN.findall(self.text[max(self.start - 40, 0) : self.start].lower())
        return ["", "", *tokens][:-3:-1]

    @property
    def after(self) -> str:
        token = _TOKEN.search(self.text, self.end)
        return token[0].lower() if token else "."

    @property
    def is_plain(self) -> bool:
        """False for names, acronyms and parts of hyphenated or contracted words."""
        edges = self.text[self.start - 1 : self.start] + self.text[self.end : self.end + 1]
        cased = self.word.islower() or (self.start == 0 and self.word.istitle())
        return self.word.isalpha() and cased and not re.search(r"[\w/'’-]", edges)

    def filled_with(self, form: str) -> str:
        word = form[:1].upper() + form[1:] if self.word.istitle() else form
        return self.text[: self.start] + word + self.text[self.end :]

    def accepted(self, forms: Iterable[str]) -> set[str]:
        """The forms that repeat no word of the text, and agree with an `a` or `an` before them."""
        article = self.before[0]
        new = set(forms).difference(_TOKEN.findall(self.text.lower()))
        if article not in ("a", "an"):
            return new
        return {form for form in new if bool(_VOWEL_SOUND.match(form)) == (article == "an")}


@cache
def inflections(word: Word) -> dict[str, str]:
    """The word's usual form for each Penn tag; empty for a word that the lexicon lacks."""
    listed = lemminflect.getAllInflections(word.lemma, upos=_UNIVERSAL_POS[word.pos])
    forms = {tag: spellings[0] for tag, spellings in listed.items()}
    if "VBD" in forms:
        forms.setdefault("VBN", forms["VBD"])
    if forms.get("NNS") == word.lemma:
        # The lexicon lists mass nouns as their own plural.
        del forms["NNS"]
    return forms


def find_verbs(text: str) -> Iterator[tuple[Slot, Word]]:
    """The main verbs of which a lexicon and the neighbouring words leave little doubt."""
    for match in _TOKEN.finditer(text):
        slot = Slot(text, *match.span())
        readings = _readings(slot.word.lower())
        lemmas = readings.get("VERB", ())
        if not lemmas or lemmas[0] in AUXILIARIES or not slot.is_plain:
            continue
        before, word = slot.before[0], Word(lemmas[0], "v")
        if before in _DETERMINERS or (before in _PREPOSITIONS and before != "to"):
            continue
        in_a_verbs_place = before in _VERB_FOLLOWS or slot.after in _OBJECT_STARTS
        if tags_of(slot, word) and (in_a_verbs_place or readings.keys() == {"VERB"}):
            yield slot, word


@lru_cache(maxsize=100_000)
def _readings(form: str) -> dict[str, tuple[str, ...]]:
    return dict(lemminflect.getAllLemmas(form))


def tags_of(slot: Slot, word: Word) -> frozenset[str]:
    """The Penn tags that the form in the slot may have, given the auxiliary before it."""
    tags = {tag for tag, form in inflections(word).items() if form == slot.word.lower()}
    if "VBN" in tags and _auxiliary(slot) in _BE | _HAVE:
        return frozenset(["VBN"])
    return frozenset(tags)


@cache
def inflect(word: Word, tags: frozenset[str]) -> str | None:
    """The one form that suits all of `tags`.

    Where `walked` may be past tense or participle, `marched` is safe and `went` is not.
    """
    forms = {inflections(word).get(tag) for tag in tags}
    return forms.pop() if len(forms) == 1 else None


def _auxiliary(slot: Slot) -> str:
    nearest, second = slot.before
    adverb = nearest.endswith("ly") or nearest in ("not", "also", "never", "just", "then", "now")
    return second if adverb else nearest


def construction(slot: Slot, word: Word) -> str:
    """A rough name for how the word is used: what it governs, and for a noun its article."""
    after = slot.after
    if word.pos == "n":
        counted = "counted" if slot.before[0] in ("a", "an") else ""
        bare = "bare" if slot.before[0] in _PREPOSITIONS and slot.word == word.lemma else ""
        return f"{counted}{bare} {after if after in ('of', 'to', 'that', 'about', 'for') else ''}"
    if word.pos == "a":
        return after if after in _PREPOSITIONS or after == "that" else ""
    if _auxiliary(slot) in _BE and "VBN" in tags_of(slot, word):
        return "passive to" if after == "to" else "passive"
    if after in _PREPOSITIONS:
        return after
    if after in _OBJECT_STARTS:
        return "object"
    if after in _CLAUSE_STARTS:
        return "clause"
    return "other" if after[-1].isalnum() else "end"


class Usage:
    """The constructions in which FrameNet's examples show each word.

    The likeliest word of a small vocabulary is often still wrong, as in "she arrived the door".
    """

    def __init__(self, examples: Iterable[Exemplar]) -> None:
        counts: dict[Word, Counter[str]] = defaultdict(Counter)
        for example in examples:
            slot = Slot(example.text, example.start, example.end)
            counts[example.word][construction(slot, example.word)] += 1
        self._usual = {
            word: {name for name, count in seen.items() if count >= _USUAL_SHARE * seen.total()}
            for word, seen in counts.items()
        }

    def forms(self, words: Iterable[Word], tags: frozenset[str], used_as: str) -> dict[str, Word]:
        """Those of the words that take the construction, by their form for `tags`.

        A word without examples is left to the language model's judgment.
        """
        return {
            form: word
            for word in sorted(words)
            if word.lemma not in AUXILIARIES and used_as in self._usual.get(word, [used_as])
            if (form := inflect(word, tags))
        }
