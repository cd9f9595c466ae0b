"""The arithmetic that needs no database: the pass rule, flags, bundles and money."""

from collections import Counter
from decimal import Decimal

import pytest
from hypothesis import given
from hypothesis import strategies as st

from annotation.protocol.questions.choice import Choice
from annotation.protocol.questions.numeric import Scale
from annotation.recruiting import careless_work, money, task_bundles
from annotation.recruiting.screening.rule import Rule
from metaphorum.errors import InputError


def scales(*names):
    return [Scale(name=name, prompt="How good?", min=1, max=4) for name in names]


def failed_checks(errors, rule=None):
    test = [({"q": "1"}, None if error is None else {"q": str(1 + error)}) for error in errors]
    return [found.check for found in (rule or Rule()).apply(test, scales("q")) if not found.passed]


@pytest.mark.parametrize(
    ("errors", "failed"),
    [
        ([0] * 10, []),
        ([1] * 9 + [0], []),
        ([1] * 10, ["mean_error"]),
        ([0] * 9 + [2], ["max_error"]),
        ([0] * 8 + [None] * 2, []),
        ([0] * 7 + [None] * 3, ["completed"]),
        ([1] * 8 + [None] * 2, ["mean_error"]),
        ([None] * 10, ["completed", "answered"]),
    ],
)
def test_the_papers_rule_at_its_edges(errors, failed):
    assert failed_checks(errors) == failed


def test_each_criterion_must_pass_by_itself():
    test = [({"a": "1", "b": "1"}, {"a": "1", "b": "2"})] * 10
    failed = [found.criterion for found in Rule().apply(test, scales("a", "b")) if not found.passed]
    assert failed == ["b"]


def test_errors_are_exact():
    assert Rule().is_close(*scales("q"), "1.2", "2.2")


@pytest.mark.parametrize(("right", "passed"), [(8, True), (7, False)])
def test_choices_need_a_share_of_right_answers(right, passed):
    test = [({"q": "yes"}, {"q": "yes" if n < right else "no"}) for n in range(10)]
    choice = Choice(name="q", prompt="Is it?", options=["yes", "no"])
    assert all(found.passed for found in Rule().apply(test, [choice])) is passed


def test_fast_is_judged_against_the_others_or_a_floor():
    seconds = {"a": [9] * 5, "b": [12] * 5, "rushed": [2] * 4 + [600], "new": [1]}
    assert [flag.annotator for flag in careless_work.too_fast(seconds)] == ["rushed"]
    assert [flag.annotator for flag in careless_work.too_fast(seconds, 10)] == ["a", "rushed"]


def test_alike_is_flagged_only_where_others_vary():
    same = {"same": Counter(no=20)}
    [flag] = careless_work.always_alike("q", same | {"other": Counter(no=50, yes=50)})
    assert (flag.annotator, flag.value, flag.count) == ("same", "no", 20)
    assert not list(careless_work.always_alike("q", same | {"other": Counter(no=97, yes=3)}))


def test_one_slip_on_hidden_gold_is_not_flagged():
    marks = {"new": [False], "good": [False] + [True] * 4, "poor": [False, False, True]}
    assert [flag.annotator for flag in careless_work.missed_gold(marks, 0.8)] == ["poor"]


FREE = st.dictionaries(st.integers(), st.integers(1, 6), max_size=30)


@given(FREE, st.integers(1, 8))
def test_fixed_bundles_cover_every_free_place_once(free, size):
    bundles = list(task_bundles.fixed_bundles(free, size))
    assert sorted((t, b.places) for b in bundles for t in b.tasks) == sorted(free.items())
    assert all(len(bundle.tasks) <= size for bundle in bundles)


@given(FREE, st.integers(1, 8))
def test_personal_bundles_need_exactly_the_people_quoted(free, size):
    left = Counter(free)
    for _ in range(task_bundles.people_needed(free, size)):
        assert left
        left -= Counter(task_bundles.personal_bundle(left, size))
    assert not left


@pytest.mark.parametrize("written", ["0.085", "-1", "$5", "NaN", "inf", "1e30", "", "1,50"])
def test_what_is_not_whole_cents_is_refused(written):
    with pytest.raises(InputError, match="not an amount of money"):
        money.parse_amount(written)


def test_the_papers_pay():
    quote = money.Quote("USD", (money.QuoteLine(1500, Decimal("0.08"), Decimal("0.02")),), 28.8)
    assert (str(quote.total), str(quote.expected_hourly_pay)) == ("150.00", "10.00")
    assert money.pay_for(29, Decimal(10)) == Decimal("0.09")
