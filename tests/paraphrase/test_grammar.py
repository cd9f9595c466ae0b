import pytest

from generation.pairs.framenet import Exemplar, Word
from generation.pairs.grammar import Slot, Usage, construction, find_verbs, inflect, tags_of


def slot_of(marked):
    text = marked.replace("[", "").replace("]", "")
    return Slot(text, marked.index("["), marked.index("]") - 1)


@pytest.mark.parametrize(
    ("sentence", "old", "new", "pos", "expected"),
    [
        ("She [leads] it", "lead", "carry", "v", "carries"),
        ("She is [leading] it", "lead", "run", "v", "running"),
        ("She [gave] it", "give", "drive", "v", "drove"),
        ("She has also [managed] it", "manage", "drive", "v", "driven"),
        ("She [managed] it", "manage", "steer", "v", "steered"),
        ("A firm [managed] well", "manage", "drive", "v", None),
        ("Two [firms] met", "firm", "child", "n", "children"),
        ("A [kinder] man", "kind", "warm", "a", "warmer"),
        ("A [kinder] man", "kind", "beautiful", "a", None),
    ],
)
def test_the_new_word_takes_the_old_ones_form(sentence, old, new, pos, expected):
    assert inflect(Word(new, pos), tags_of(slot_of(sentence), Word(old, pos))) == expected


def test_the_new_word_agrees_with_the_article_and_repeats_nothing():
    forms = ["engine", "hour", "union", "ship", "sea"]
    assert slot_of("an [idea] at sea").accepted(forms) == {"engine", "hour"}
    assert slot_of("a [plan] at sea").accepted(forms) == {"union", "ship"}


@pytest.mark.parametrize(
    ("article", "words"),
    [
        ("a", "utensil utility ubiquitous uranium usage uniform unanimous eulogy ewe honey"),
        ("an", "unidentified uninterrupted unimportant unarmed urge usher onerous honest"),
    ],
)
def test_the_article_follows_the_sound_not_the_letter(article, words):
    forms = words.split()
    for tried in ("a", "an"):
        assert slot_of(f"{tried} [thing]").accepted(forms) == set(forms if tried == article else [])


def test_a_sentences_first_word_keeps_its_capital():
    assert slot_of("[Lead] the way").filled_with("steer") == "Steer the way"


@pytest.mark.parametrize("sentence", ["the [King] came", "a [war]-torn land", "he [lead]'st on"])
def test_names_and_parts_of_words_are_left_alone(sentence):
    assert not slot_of(sentence).is_plain


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("She [led] the firm", "object"),
        ("She [led] soldiers", "object"),
        ("It [led] to the war", "to"),
        ("It [led] directly to the war", "to"),
        ("It [led] to believe", "infinitive"),
        ("She [led] the firm to believe it", "object infinitive"),
        ("She [led] him away", "object away"),
        ("She [led] him a dance", "object object"),
        ("She [led] and he followed", "end"),
        ("It was [led] by her", "passive"),
        ("It’s [led] by her", "passive"),
        ("‘Now,’ [led] the man", "quotation"),
        ("It was not [led] away", "passive away"),
        ("She [led] .", "end"),
    ],
)
def test_constructions(sentence, expected):
    assert construction(slot_of(sentence), Word("lead", "v")) == expected


def test_verbs_are_told_from_nouns_of_the_same_spelling():
    found = find_verbs("The light of love has gone, and they light the lamp")
    assert [(slot.start, word.lemma) for slot, word in found] == [(22, "go"), (37, "light")]


def test_a_verb_takes_only_the_constructions_that_its_examples_prove():
    examples = {"rise": "It [rose] ten points", "lift": "We [lifted] it", "go": "We [went] to her"}
    usage = Usage(
        Exemplar("Motion", Word(lemma, "v"), slot.text, slot.start, slot.end)
        for lemma, slot in zip(examples, map(slot_of, examples.values()), strict=True)
    )
    words = [Word(lemma, "v") for lemma in (*examples, "hoist")]
    assert list(usage.forms(words, frozenset(["VBZ"]), "object")) == ["hoists", "lifts"]
    assert list(usage.forms(words, frozenset(["VBZ"]), "to")) == ["goes"]


@pytest.mark.parametrize(
    ("line", "clear"),
    [("She [lifted] the veil", True), ("The veil she [lifted] ,", False), ("She [lifted]", False)],
)
def test_a_verb_whose_object_is_elsewhere_is_left_alone(line, clear):
    lift = Word("lift", "v")
    usage = Usage([Exemplar("Motion", lift, "We lifted it", 3, 9)])
    assert usage.is_clear(slot_of(line), lift) == clear


@pytest.mark.parametrize(
    ("sentence", "lemma", "pos", "expected"),
    [
        ("Your gift will [help] us rescue more animals .", "help", "v", "unsure"),
        ("She [thought] her plan for the town would stay secret .", "think", "v", "unsure"),
        ("She [helped] the man who was ill .", "help", "v", "object"),
        ("All things that [exist] are particular .", "exist", "v", "end"),
        ('` Connie , " [implored] Scarlet .', "implore", "v", "quotation"),
        ('` Now , " he [mumbled] .', "mumble", "v", "quotation"),
        ('` Now , " he [told] her .', "tell", "v", "quotation object"),
        ("That 's what [dad] used to say .", "dad", "n", "unsure"),
        ("The floor is 8 inches [wide] .", "wide", "a", "measure"),
        ("It began with more critical and hard-won [research] .", "research", "n", "bare "),
        ("It began with the council 's new [research] .", "research", "n", " "),
    ],
)
def test_constructions_that_few_other_words_share(sentence, lemma, pos, expected):
    assert construction(slot_of(sentence), Word(lemma, pos)) == expected


def test_nothing_replaces_a_word_whose_construction_is_unsure():
    rise = Word("rise", "v")
    usage = Usage([Exemplar("Motion", rise, "It rose ten points", 3, 7)])
    assert usage.forms([rise], frozenset(["VBZ"]), "unsure") == {}


def test_a_noun_after_a_preposition_and_which_is_no_verb():
    assert list(find_verbs("At which command the Powers")) == []
