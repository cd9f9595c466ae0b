import csv
import io
import json
import random

import numpy as np
import pytest
from nltk.metrics.agreement import AnnotationTask
from playwright.sync_api import expect

from annotation.protocol.settings import parse_protocol
from annotation.recruiting.screening.rule import Rule
from annotation.rounds.engine.answering import submit
from annotation.rounds.forms.questions import QuestionForm, initial_of
from annotation.rounds.labels import override_label
from annotation.rounds.lifecycle import close_round
from annotation.rounds.models import Judgment, Round, Task
from annotation.rounds.people import invite
from annotation.stats.sets import set_alpha
from metaphorum.errors import InputError
from tests.engine.driving import people

FAULTS = {
    "name": "faults",
    "type": "choice",
    "multiple": True,
    "options": ["grammar", "facts", "style"],
    "labels": {"facts": "Wrong facts"},
    "prompt": "What is wrong?",
}
WHICH = {
    "name": "which",
    "type": "text",
    "prompt": "Which facts?",
    "ask_if": {"question": "faults", "answers": ["facts"]},
}


def faults(**changes):
    return parse_protocol({"questions": [FAULTS | changes]}).question("faults")


def answer(person, **sent):
    key = person.look().submission_key
    submit(participant=person.participant, submission_key=key, sent=sent, go_on=False)


def stored():
    return list(
        Judgment.objects.filter(current=True).order_by("id").values_list("value", flat=True)
    )


@pytest.mark.parametrize(
    ("sent", "value"),
    [
        (["style", "grammar", "style"], '["grammar","style"]'),
        ('["style", "grammar"]', '["grammar","style"]'),
        ("facts", '["facts"]'),
        ([], "[]"),
        ([""], "[]"),
    ],
)
def test_one_set_is_stored_as_one_text(sent, value):
    assert faults().parse(sent) == value


@pytest.mark.parametrize(
    ("changes", "sent", "message"),
    [
        ({}, ["", "facts"], "cannot go with another"),
        ({}, ["spelling"], "Choose from: grammar, facts, style"),
        ({"min_choices": 1}, [], "at least 1"),
        ({"max_choices": 2}, ["grammar", "facts", "style"], "at most 2"),
    ],
)
def test_a_faulty_set_is_refused_with_its_cause(changes, sent, message):
    with pytest.raises(InputError, match=message):
        faults(**changes).parse(sent)


@pytest.mark.parametrize(
    ("questions", "message"),
    [
        ([FAULTS | {"options": list(range(201)), "labels": {}}], "at most 200 criteria"),
        ([FAULTS, WHICH | {"name": "faults:facts"}], "two criteria would be named"),
        ([FAULTS | {"options": ["x" * 200], "labels": {}}], "longer than 200"),
        ([FAULTS | {"min_choices": 4}], "min_choices is more than"),
        ([FAULTS | {"positive": "facts"}], "positive: no such setting"),
    ],
)
def test_settings_that_cannot_work_are_refused(questions, message):
    with pytest.raises(InputError, match=message):
        parse_protocol({"questions": questions})


def test_a_condition_holds_where_the_set_contains_its_answer(make_round):
    (person,) = people(make_round(3, questions=[FAULTS, WHICH]), 1)
    with pytest.raises(InputError, match="which: This question needs an answer"):
        answer(person, faults=["style", "facts"])
    answer(person, faults=["style", "facts"], which="The date")
    answer(person, faults=["style"], which="Not asked")
    assert stored() == ['["facts","style"]', "The date", '["style"]', None]


@pytest.mark.parametrize(
    "cell", ["style, Wrong facts", "FACTS;style", "facts|style", "['style', 'facts']"]
)
def test_gold_is_read_as_people_write_it(cell):
    assert faults().gold(cell) == '["facts","style"]'


def test_screening_counts_overlap_so_that_choosing_nothing_fails():
    question = faults()
    gold, rule = question.gold("facts, style"), Rule(min_completed=1)
    assert question.gold("none") == "[]"
    given = [gold, gold, '["facts"]', "[]"]
    _done, accuracy = rule.apply([({"faults": gold}, {"faults": g}) for g in given], [question])
    assert (accuracy.value, accuracy.passed) == ((1 + 1 + 0.5 + 0) / 4, False)
    assert rule.is_close(question, gold, '["facts","grammar","style"]')
    assert not rule.is_close(question, gold, '["facts"]')


@pytest.fixture
def voted(make_round):
    round = make_round(1, questions=[FAULTS])
    for person, chosen in zip(people(round, 3), (["facts", "style"], ["facts"], []), strict=True):
        answer(person, faults=chosen)
    return round


def test_each_option_gets_a_label_that_a_manager_can_override(voted, cli):
    with pytest.raises(InputError, match="faults:grammar"):
        override_label(round=voted, unit_key="u1", question="faults", value="yes")
    override_label(round=voted, unit_key="u1", question="faults:style", value="yes")
    table = cli("export", "labels", "study/pilot", "--question", "faults").stdout
    assert [(row["criterion"], row["label"]) for row in csv.DictReader(io.StringIO(table))] == [
        ("faults:grammar", "no"),
        ("faults:facts", "yes"),
        ("faults:style", "yes"),
    ]
    cli("round", "dataset", "study/pilot", "facts", "--question", "faults:facts")
    assert cli("export", "items", "study/facts").stdout.splitlines()[1].endswith(",yes,false")


def test_gold_from_a_round_is_the_set_that_fits_votes_and_overrides(voted, make_round):
    close_round(round=voted)
    override_label(round=voted, unit_key="u1", question="faults:style", value="yes")
    screening = {"gold": {"round": "pilot", "items": 1}}
    later = make_round(1, name="later", questions=[FAULTS], screening=screening)
    assert later.gold_items.get().answers == {"faults": '["facts","style"]'}


@pytest.mark.parametrize(("second", "quota"), [(["facts"], 2), (["facts", "style"], 3)])
def test_adaptive_labelling_asks_again_until_every_option_is_settled(make_round, second, quota):
    round = make_round(2, questions=[FAULTS], adaptive={"rule": "majority"})
    for person, chosen in zip(people(round, 2), (["facts"], second), strict=True):
        answer(person, faults=chosen)
        answer(person, faults=chosen)
    assert Task.objects.get(unit__key="u2").quota == quota


def masi(first, second):
    """Passonneau's (2006) definition, case by case."""
    if first == second:
        return 0
    closeness = 2 / 3 if first < second or second < first else 1 / 3
    return 1 - closeness * len(first & second) / len(first | second)


def test_agreement_on_sets_is_that_of_nltk_and_its_interval_a_jackknife():
    rng = np.random.default_rng(4)
    units = np.repeat(np.arange(30), rng.integers(2, 5, 30))
    chosen = (rng.random((30, 4)) < 0.4)[units] ^ (rng.random((len(units), 4)) < 0.15)
    votes = [
        (n, u, frozenset(np.flatnonzero(c)))
        for n, (u, c) in enumerate(zip(units, chosen, strict=True))
    ]

    def reference(without=None):
        return AnnotationTask([vote for vote in votes if vote[1] != without], masi).alpha()

    found = set_alpha(units, chosen)
    assert found.value == pytest.approx(reference())
    error = np.sqrt(29 * np.var([reference(without=unit) for unit in range(30)]))
    assert found.ci[1] - found.value == pytest.approx(2.04523 * error, rel=1e-5)


@pytest.mark.parametrize("suffix", ["jsonl", "csv"])
def test_lists_in_any_order_are_one_answer(cli, tmp_path, suffix):
    sets = [["joy", "irony"], ["anger"], [], ["irony", "anger", "joy"]]
    rows = [
        {"item": item, "annotator": who, "value": random.Random(seed).sample(labels, len(labels))}
        for item, labels in enumerate(sets)
        for seed, who in enumerate(("ann", "bob", "cy", "dee", "eve", "flo"))
    ]
    with (tmp_path / f"lists.{suffix}").open("w", newline="") as stream:
        if suffix == "csv":
            csv.writer(stream).writerows([rows[0].keys(), *(row.values() for row in rows)])
        else:
            stream.writelines(json.dumps(row) + "\n" for row in rows)
    cli("import", "judgments", "lab/lists", f"lists.{suffix}")
    (question,) = Round.objects.get().protocol.questions
    assert (question.multiple, question.options) == (True, ["anger", "irony", "joy"])
    for command in (("analyze", f"lists.{suffix}"), ("export", "report", "lab/lists")):
        report = json.loads(cli(*command, "--format", "json").stdout)
        alphas = {name: entry["alpha"]["value"] for name, entry in report["criteria"].items()}
        assert alphas == {f"{question.name}:{option}": 1 for option in question.options}
        whole = report["sets"][question.name]
        assert (whole["alpha"]["value"], whole["raw"]["value"], whole["mean_chosen"]) == (1, 1, 1.5)


def test_a_manager_turns_a_choice_into_a_multi_select(make_round, sign_in, manager):
    single = {key: value for key, value in FAULTS.items() if key != "multiple"}
    round = make_round(questions=[single | {"positive": "facts"}], launch=False)
    page = sign_in(manager)
    page.goto(round.get_absolute_url() + "edit/")
    page.get_by_text("What is wrong?").click()
    page.get_by_label("Several options").first.check()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("main")).to_contain_text("Choose all that apply.")
    round.refresh_from_db()
    assert round.protocol.question("faults") == faults()


def test_the_form_does_not_make_a_scale_of_several_numbered_options():
    sent = {"prompt": "Faults?", "name": "faults", "multiple": "on", "answers": "1 = a\n2 = b"}
    assert list(QuestionForm(sent | {"type": "scale"}).errors) == ["multiple"]
    assert QuestionForm(sent | {"type": "choice"}).is_valid()


def test_the_form_sets_and_clears_how_many_to_choose():
    sent = {"prompt": "?", "name": "faults", "type": "choice", "multiple": "on", "answers": "a\nb"}
    initial = initial_of(faults(min_choices=1, max_choices=2))
    for counts, stored in [(("2", "2"), (2, 2)), (("", ""), (0, None))]:
        typed = dict(zip(("min_choices", "max_choices"), counts, strict=True))
        assert (form := QuestionForm(sent | typed, initial=initial)).is_valid()
        assert tuple(form.cleaned_data["settings"][name] for name in typed) == stored
    for typed in ({"min_choices": "3"}, {"min_choices": "2", "max_choices": "1"}):
        assert list(QuestionForm(sent | typed).errors) == ["min_choices"]


def test_keys_tick_options_and_none_excludes_the_others(make_round, browser_page):
    page, round = browser_page, make_round(3, questions=[FAULTS, WHICH])
    page.goto(*invite(round=round, count=1, simulated=True).values())
    page.keyboard.type("1323")
    expect(page.get_by_text("Which facts?")).to_be_visible()
    page.keyboard.press("ArrowDown")
    page.keyboard.type("1 of the dates")
    page.keyboard.press("Control+Enter")
    expect(page.locator(".advance")).to_contain_text("1 done")
    page.keyboard.type("20")
    expect(page.get_by_text("Which facts?")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(page.locator(".advance")).to_contain_text("2 done")
    assert stored() == ['["facts","grammar"]', "1 of the dates", "[]", None]
