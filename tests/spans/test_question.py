"""What a spans question takes, stores and makes of its answers."""

import json
from fractions import Fraction

import pytest
from django.http import QueryDict

from annotation.protocol import marking
from annotation.protocol.presets import load_preset
from annotation.protocol.settings import parse_protocol
from annotation.protocol.stimulus import Stimulus
from metaphorum.errors import InputError
from metaphorum.tables.marks import Span, format_spans, parse_spans, read_spans

TEXT = "The cat sat on the mat, and then the dog sat."
SHOWN = Stimulus("Source.", (TEXT,))
LABELS = {"categories": ["fact/name", "fact/date", "style"], "severities": {"minor": 1, "major": 5}}


def asked(**settings):
    question = {"name": "q", "type": "spans", "prompt": "Mark.", **settings}
    return parse_protocol({"questions": [question]}).questions[0]


def test_equal_answers_are_stored_alike_however_they_are_sent():
    question = asked(**LABELS, omissions=True, notes=True)
    stored = '[[4,7,"style","minor","é"],[19,22,"fact/name","major"],[null,null,"style","major"]]'
    labels = {"category": "fact/name", "severity": "major"}
    others = [[None, None, "style", "major", ""], [4, 7, "style", "minor", " é\0"]]
    for mat in ({"start": 19, "end": 22}, {"text": "mat"}, {"words": "6"}):
        assert question.parse([mat | labels, *others], SHOWN) == stored
    assert question.parse(stored, SHOWN) == stored
    assert format_spans(read_spans(stored)) == stored
    assert question.parse([], SHOWN) == "[]"


@pytest.mark.parametrize(
    ("sent", "fault"),
    [
        ([[4, 99, "style", "minor"]], "the text has 45 code points"),
        ([[7, 4, "style", "minor"]], "Give a list of spans"),
        ([[4.0, 7, "style", "minor"]], "Give a list of spans"),
        ([[True, 7, "style", "minor"]], "Give a list of spans"),
        ([[4, None, "style", "minor"]], "Give a list of spans"),
        ([{"start": 4, "end": 7, "label": "style"}], "Give a list of spans"),
        ("cat", "Give a list of spans"),
        ("[" * 100_000, "Give a list of spans"),
        ([[4, 4, "style", "minor"]], "must hold some of the text"),
        ([[None, None, "style", "minor"]], "must hold some of the text"),
        ([[4, 7, "fact", "minor"]], "“fact” is no answer"),
        ([[4, 7, "", "minor"]], "Give each span a category"),
        ([[4, 7, "style"]], "Give each span a severity"),
        ([[4, 7, "style", "minor", "why"]], "takes no notes"),
        ([[4, 7, "style", "minor"], [6, 9, "style", "minor"]], "may not overlap"),
        ([[4, 7, "style", "minor"]] * 501, "at most 500"),
        ([{"start": 5, "end": 8, "text": "cat"}], "give “at ”, not “cat”"),
        ([{"text": "sat"}], "more than once"),
        ([{"text": "bird"}], "does not hold"),
        ([{"words": "3-99"}], "from 1 to 13"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_faulty_answer_is_refused_with_its_cause_and_can_be_drawn_again(sent, fault):
    question = asked(**LABELS, overlaps=False)
    with pytest.raises(InputError, match=fault):
        question.parse(sent, SHOWN)
    assert question.widget_for(sent, SHOWN)["is_nothing"] is False


@pytest.mark.parametrize(
    ("settings", "fault"),
    [
        ({"categories": ["a", "a"]}, "listed twice"),
        ({"categories": ["a"], "weights": {"b": {}}}, "not among the categories"),
        ({"categories": ["a"], "weights": {"a": {"bad": 2}}}, "not among the severities"),
        ({"labels": {"a": "A"}}, "neither a category nor a severity"),
        ({"severities": {"minor": -1}}, "severities"),
    ],
)
def test_faulty_settings_are_refused(settings, fault):
    with pytest.raises(InputError, match=fault):
        asked(**settings)


def test_two_levels_can_be_a_table_and_severities_run_from_light_to_grave():
    levels = {"fact": ["name", "date"], "style": []}
    question = asked(categories=levels, severities={"major": 5, "minor": 1})
    assert question == asked(**LABELS)
    assert list(question.severities) == ["minor", "major"]


def test_the_mqm_preset_weighs_errors_as_published():
    settings = load_preset("mqm")
    question = parse_protocol({"questions": settings["questions"]}).questions[0]
    errors = [
        *[[0, 3, "Fluency/Punctuation", "minor"]] * 3,
        [4, 7, "Fluency/Punctuation", "major"],
        *[[None, None, "Accuracy/Omission", "minor"]] * 2,
        [0, 9, "Non-translation", "major"],
        [0, 9, "Style/Awkward", "neutral"],
    ]
    figures = dict(question.observations(question.parse(errors, SHOWN)))
    assert {name: value for name, value in figures.items() if value != "0"} == {
        "errors:penalty": "32.3",
        "errors:count": "8",
        "errors:penalty:Fluency": "5.3",
        "errors:penalty:Accuracy": "2",
        "errors:penalty:Non-translation": "25",
    }
    assert all(criterion.lower_is_better for criterion in question.criteria())
    assert set(dict(question.observations("[]")).values()) == {"0"}


def test_without_severities_spans_are_counted_and_many_categories_stay_within_the_limit():
    question = asked(categories=["a", "b"])
    figures = question.observations('[[0,1,"a"],[2,3,"a"]]')
    assert figures == [("q:count", "2"), ("q:any", "1"), ("q:count:a", "2"), ("q:count:b", "0")]
    assert not any(criterion.lower_is_better for criterion in question.criteria())
    assert len(asked(categories=list(map(str, range(300)))).criteria()) == 2


@pytest.mark.parametrize(
    ("text", "snap", "expected"),
    [
        ("Don't pay 3.50, ok?", "words", "Don't|pay|3.50|,|ok|?"),
        ("cafe\u0301 👩🏽‍💻🇫🇷x", "words", "cafe\u0301|👩🏽‍💻|🇫🇷|x"),
        ("时间是GPT河", "words", "时|间|是|GPT|河"),
        ("مَرْحَبًا، می‌روم", "words", "مَرْحَبًا|،|می‌روم"),
        ("हिंदी भाषा", "words", "हिंदी|भाषा"),
        ("e\u0301a\r\n👍🏽", "characters", "e\u0301|a|👍🏽"),
    ],
)
def test_a_text_is_cut_into_whole_words_or_characters(text, snap, expected):
    assert "".join(marking.pieces(text, snap)) == text
    words = [text[each.start : each.stop] for each in marking.word_extents(text, snap)]
    assert "|".join(words) == expected


def test_the_form_without_a_script_takes_the_numbers_of_words():
    question = asked(severities={"minor": 1}, omissions=True)
    form = "f-spans=[[0,3]]&f-words=2-3,+6&f-severity=minor&f-words=&f-severity=&f-words=0"
    sent = question.read_form(QueryDict(f"{form}&f-severity=minor"), "f")
    stored = '[[4,11,"","minor"],[19,22,"","minor"],[null,null,"","minor"]]'
    assert question.parse(sent, SHOWN) == stored
    rows = question.widget_for(stored, SHOWN)["rows"]
    assert [row["words"] for row in rows if row] == ["2-3", "6", "0"]
    assert question.read_form(QueryDict("f-words=&f-spans="), "f") is None
    assert question.read_form(QueryDict("f-words=&f=[]"), "f") == "[]"
    with pytest.raises(InputError, match="cannot go with a marked span"):
        question.parse(question.read_form(QueryDict(f"{form}&f=[]"), "f"), SHOWN)


def test_gold_is_written_as_words_and_labels():
    question = asked(**LABELS, omissions=True)
    written = "cat = Fact/Name, major | dog [sat] = minor\nthen\n= style"
    stored = [[4, 7, "fact/name", "major"], [28, 32], [41, 44, "", "minor"], [None, None, "style"]]
    assert json.loads(question.gold_for(written, SHOWN)) == stored
    assert json.loads(question.gold(json.dumps(stored))) == stored
    assert question.gold_for("None", SHOWN) == "[]"
    with pytest.raises(InputError, match="“grave” is no answer"):
        question.gold_for("cat = grave", SHOWN)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([[4, 11, "fact/name", "major"]], 0),
        ([[4, 7, "fact/date", "major"]], 0),
        ([[4, 7, "fact/name", "major"], [8, 11, "fact/name", "major"]], 0),
        ([[4, 11, "style", "major"]], Fraction(1, 4)),
        ([[4, 11, "style", "minor"]], Fraction(1, 2)),
        ([[4, 11, "fact/name", "major"], [19, 22, "style", "minor"]], Fraction(1, 3)),
        ([[0, 45, "fact/name", "major"]], 1),
        ([[19, 22, "fact/name", "major"]], 1),
        ([], 1),
    ],
)
def test_an_answer_is_compared_with_gold_by_overlap(given, expected):
    question = asked(**LABELS)
    assert question.distance('[[4,11,"fact/name","major"]]', json.dumps(given)) == expected
    assert question.distance("[]", json.dumps(given)) == bool(given)


def test_the_majority_is_of_characters_and_counts_those_who_marked_nothing():
    missing = Span(None, None, "a")
    votes = [
        [Span(0, 7, "a/x", "minor"), Span(10, 12), Span(12, 14), Span(20, 25), missing, missing],
        [Span(4, 9, "b", "major"), Span(10, 12), Span(12, 14), missing],
        [Span(4, 7, "a/y", "major")],
    ]
    agreed = [Span(4, 7, "a/x", "major"), Span(10, 12), Span(12, 14), missing]
    assert marking.majority(votes) == agreed
    assert marking.majority([*votes, []]) == agreed[:1]


def test_each_prefilled_span_is_kept_changed_or_removed():
    before = [Span(0, 3), Span(4, 7, "a"), Span(8, 11), Span(19, 22), Span(None, None, "a")]
    after = [Span(0, 3, "a", note="x"), Span(4, 7, "b"), Span(8, 14), Span(9, 11), Span(30, 33)]
    made = marking.revision(before, after)
    assert (made.fates, made.removed) == (["kept", "changed", "changed", "added", "added"], 2)


def test_only_a_list_of_spans_is_read_as_one():
    assert parse_spans('[[1,2,"a"],[null,null]]') == [Span(1, 2, "a"), Span(None, None)]
    for other in ("", "3", '["a"]', "[[1]]", "[[2,1]]", "[[1,2,3]]", '{"a":1}'):
        assert parse_spans(other) is None
