"""What a word must be like to stand in another's place: its inflection and its construction."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cache, lru_cache
from itertools import pairwise

import lemminflect

from generation.pairs.framenet import Exemplar, Word


def _words(listed: str) -> frozenset[str]:
    return frozenset(listed.split())


_UNIVERSAL_POS = {"v": "VERB", "n": "NOUN", "a": "ADJ"}
_TOKEN = re.compile(r"'?\w+|[^\w\s]")
_VOWEL_SOUND = re.compile(
    r"(?!u[bkrst][aeiou]|uni(?![mn]|de)|unanim|eu|ewe|one(?!r))[aeiou]|hour|hon(est|o)|heir"
)
_BE = _words("am is are was were be been being 's 're 'm get got")
_HAVE = _words("have has had having 've 'd hath hast")
_DETERMINERS = _words(
    "a an the these those my your his its our their thy some any no every each another"
)
_OBJECT_PRONOUNS = _words(
    "her me you him it us them thee myself yourself himself herself itself ourselves themselves "
    "something anything nothing everything someone anyone everyone"
)
_OBJECT_STARTS = _DETERMINERS | _OBJECT_PRONOUNS | {"this"}
_CLAUSE_STARTS = _words("that i he she we they what how why whether if who")
_PARTICLES = _words("aside away back down forth off out together up")
_PREPOSITIONS = _PARTICLES | _words(
    "about above across after against along among around as at behind beneath between beyond by "
    "for from in into like of on onto over past round through to toward towards under upon with "
    "within without"
)
_CLAUSE_ENDS = _words("and but or nor when while because until though although before since where")
_ADVERBS = _words(
    "not n't also never ever just then now here there again still too well soon often always "
    "already once long yet so"
)
AUXILIARIES = _words("be have do will would shall should can could may might must")
_VERB_FOLLOWS = (AUXILIARIES - {"be", "have"}) | _words(
    "i thou he she we they who which did does shalt wilt"
)
_FINITE_AUXILIARIES = (AUXILIARIES - {"be", "have", "do"}) | _words("is are was were has had did")
_TAKE_A_BARE_INFINITIVE = _words("bid feel hear help let make see watch")
_OPENS_A_NOUN_PHRASE = _DETERMINERS | _words("this that her one whose which what 's ' either")
# In "what dad said" the noun has no determiner, and in "what house is it" it has.
_MAY_OPEN_A_CLAUSE = _words("that what which")
_MEASURES = _words("inches feet ft yards metres meters miles years months weeks days")
_QUOTATION_MARKS = frozenset("\"'”")
# The lexicon lists these as verbs, which in verse they hardly ever are.
_SELDOM_VERBS = _words("mine like till art wilt still even round near last long down up off")
# How far after a verb the end of its object is looked for.
_LONGEST_OBJECT = 4

# A construction counts as a word's own from this share of its examples; rarer ones are accidents.
_USUAL_SHARE = 0.08
_UNSURE = "unsure"
_PLAINEST = {"v": ("object", "passive"), "n": (" ", " of"), "a": ("",)}


def _tokens(text: str) -> list[str]:
    return _TOKEN.findall(text.lower().replace("’", "'"))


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
        """The last few tokens before the word, in lower case, nearest first; then two blanks."""
        tokens = _tokens(self.text[max(self.start - 60, 0) : self.start])
        return [*reversed(tokens), "", ""]

    @property
    def following(self) -> list[str]:
        """The next few tokens, in lower case."""
        return _tokens(self.text[self.end : self.end + 60])

    @property
    def after(self) -> str:
        return next(iter(self.following), ".")

    @property
    def is_plain(self) -> bool:
        """False for names, acronyms and parts of hyphenated or contracted words."""
        edges = self.text[self.start - 1 : self.start] + self.text[self.end : self.end + 1]
        cased = self.word.islower() or (self.start == 0 and self.word.istitle())
        return self.word.isalpha() and cased and not re.search(r"[\w/'’-]", edges)

    def filled_with(self, form: str) -> str:
        word = form[:1].upper() + form[1:] if self.word.istitle() else form
        return self.text[: self.start] + word + self.text[self.end :]

    def repeated(self) -> "Slot":
        """The same place when the text is said a second time."""
        shift = len(self.text) + 1
        return Slot(f"{self.text} {self.text}", self.start + shift, self.end + shift)

    def accepted(self, forms: Iterable[str]) -> set[str]:
        """The forms that repeat no word of the text, and agree with an `a` or `an` before them."""
        article = self.before[0]
        new = set(forms).difference(_tokens(self.text))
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
        for lemma in _readings(slot.word.lower()).get("VERB", ())[:1]:
            if _holds(slot, word := Word(lemma, "v")):
                yield slot, word


def find_words(texts: Iterable[str], words: Iterable[Word]) -> Iterator[tuple[Slot, Word]]:
    """The places where one of the words stands, in any inflection, with little doubt."""
    by_form = defaultdict(list)
    for word in words:
        for form in set(inflections(word).values()):
            by_form[form].append(word)
    for text in texts:
        for match in _TOKEN.finditer(text):
            for word in by_form.get(match[0], ()):
                if _holds(slot := Slot(text, *match.span()), word):
                    yield slot, word


def _holds(slot: Slot, word: Word) -> bool:
    """Whether the lexicon and the neighbouring words leave little doubt that this is the word."""
    readings, pos = _readings(slot.word.lower()), _UNIVERSAL_POS[word.pos]
    if readings.get(pos, ())[:1] != (word.lemma,) or not slot.is_plain or not tags_of(slot, word):
        return False
    before, unambiguous = slot.before[0], len(readings) == 1
    if word.pos == "a":
        return unambiguous
    if word.pos == "n":
        ends_phrase = slot.after in _PREPOSITIONS or not slot.after.isalnum()
        return unambiguous or (before in _DETERMINERS and ends_phrase)
    if word.lemma in AUXILIARIES | _SELDOM_VERBS:
        return False
    if before in _DETERMINERS or (before in _PREPOSITIONS and before != "to"):
        return False
    if before == "which" and slot.before[1] in _PREPOSITIONS:
        return False
    return unambiguous or before in _VERB_FOLLOWS or slot.after in _OBJECT_STARTS


@lru_cache(maxsize=100_000)
def _readings(form: str) -> dict[str, tuple[str, ...]]:
    return dict(lemminflect.getAllLemmas(form)) if form.isalpha() else {}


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
    nearest, second, *_ = slot.before
    return second if _is_adverb(nearest) else nearest


def _is_adverb(token: str) -> bool:
    return token in _ADVERBS or (token.endswith("ly") and "NOUN" not in _readings(token))


def construction(slot: Slot, word: Word) -> str:
    """A rough name for how the word is used: what it governs, and for a noun its article."""
    following = [token for token in slot.following if word.pos != "v" or not _is_adverb(token)]
    governed = _complement(following)
    if word.pos == "n":
        if slot.before[0] in _MAY_OPEN_A_CLAUSE and slot.word.lower() == word.lemma:
            return _UNSURE
        counted = "counted" if _has_indefinite_article(slot) else ""
        bare = "bare" if slot.word.lower() == word.lemma and not _has_determiner(slot) else ""
        own = governed in ("of", "to", "about", "for", "infinitive") or slot.after == "that"
        return f"{counted}{bare} {governed if own else ''}"
    if word.pos == "a":
        if slot.before[0] in _MEASURES:
            return "measure"
        return "" if governed in ("object", "end") else governed
    if _auxiliary(slot) in _BE and "VBN" in tags_of(slot, word):
        own = governed in ("of", "to", "infinitive", "clause", "object", *_PARTICLES)
        return f"passive {governed}" if own else "passive"
    if _ends_a_quotation(slot.before):
        return "quotation"
    if _ends_a_quotation(slot.before[1:]):
        return "quotation" if governed == "end" else f"quotation {governed}"
    if governed != "object":
        return governed
    if _may_be_a_subject(following, word):
        return _UNSURE
    return f"object {_after_object(following)}".strip()


def _ends_a_quotation(before: list[str]) -> bool:
    return before[0] in _QUOTATION_MARKS and before[1] in (",", "?", "!")


def _may_be_a_subject(following: list[str], verb: Word) -> bool:
    """Whether the seeming object has a verb, as in "thought her plan would fail", "help us go"."""
    for previous, token in pairwise(following):
        if not token[-1].isalnum() or token in _CLAUSE_ENDS | _CLAUSE_STARTS | {"which", "to"}:
            break
        if token in _FINITE_AUXILIARIES:
            return True
        is_infinitive = previous not in _DETERMINERS and _is_base_verb(token)
        if is_infinitive and verb.lemma in _TAKE_A_BARE_INFINITIVE:
            return True
    return False


def _is_base_verb(token: str) -> bool:
    return token in _readings(token).get("VERB", ())


def _has_determiner(slot: Slot) -> bool:
    """Without one, a singular noun must be a mass noun: "with care", but not "with approach"."""
    for token in slot.before:
        if token in _OPENS_A_NOUN_PHRASE:
            return True
        modifies = _readings(token).keys() & {"ADJ", "NOUN", "ADV"} or token in ("and", "-")
        if token in _PREPOSITIONS or not modifies:
            break
    return False


def _has_indefinite_article(slot: Slot) -> bool:
    nearest, second, *_ = slot.before
    return nearest in ("a", "an") or (second in ("a", "an") and "ADJ" in _readings(nearest))


def _complement(following: list[str]) -> str:
    first, second, *_ = *following, ".", "."
    if first == "to" and _is_base_verb(second):
        return "infinitive"
    if first in _PREPOSITIONS:
        return first
    if first in _CLAUSE_ENDS | _FINITE_AUXILIARIES or not first[-1].isalnum():
        return "end"
    if first in _CLAUSE_STARTS or second in ("is", "are", "was", "were"):
        return "clause"
    readings = _readings(first)
    if first.endswith("ing") and "VERB" in readings:
        return "gerund"
    return "adjective" if readings.keys() == {"ADJ"} and second in ".,;" else "object"


def _after_object(following: list[str]) -> str:
    """What else the verb governs, as in "told him to go", "gave him a book" and "put it down"."""
    if following[0] in _OBJECT_PRONOUNS and _complement(following[1:]) == "clause":
        return "clause"
    if following[0] in _OBJECT_PRONOUNS and _DETERMINERS.intersection(following[1:2]):
        return "object"
    for place in range(1, _LONGEST_OBJECT + 1):
        governed = _complement(following[place:])
        if governed in ("infinitive", "into", *_PARTICLES):
            return governed
        if governed == "end" or governed in _PREPOSITIONS:
            break
    return ""


class Usage:
    """The constructions in which FrameNet's examples show each word.

    The likeliest word of a small vocabulary is often still wrong, as in "she arrived the door".
    """

    def __init__(self, examples: Iterable[Exemplar]) -> None:
        counts: dict[Word, Counter[str]] = defaultdict(Counter)
        for example in examples:
            slot = Slot(example.text, example.start, example.end)
            used_as = construction(slot, example.word)
            # "went home" and "rose ten points" look like objects, and prove nothing.
            unsure = used_as.startswith("object") and slot.after not in _OBJECT_STARTS
            counts[example.word][_UNSURE if unsure else used_as] += 1
        self._usual = {
            word: {name for name, count in seen.items() if count >= _USUAL_SHARE * seen.total()}
            - {_UNSURE}
            for word, seen in counts.items()
        }

    def is_clear(self, slot: Slot, word: Word) -> bool:
        """False if the verb's object may stand outside the line, or before the verb."""
        used_as = construction(slot, word)
        return bool(slot.following) and (used_as != "end" or "end" in self._usual.get(word, ()))

    def forms(self, words: Iterable[Word], tags: frozenset[str], used_as: str) -> dict[str, Word]:
        """Those of the words that take the construction, by their form for `tags`.

        A word without examples takes only the plainest ones.
        """
        return {
            form: word
            for word in sorted(words)
            if word.lemma not in AUXILIARIES
            and used_as in self._usual.get(word, _PLAINEST[word.pos])
            if (form := inflect(word, tags))
        }
