"""Each sentence of a write-up, checked against the stored rows of rounds that went awkwardly."""

import re
from types import SimpleNamespace

import pytest

from annotation.bundles.exporting import account_of
from annotation.bundles.writeup import document_of
from annotation.recruiting.models import Pool
from annotation.recruiting.screening.pools import overrule_standing, pool_of
from annotation.reports.loading import study_of_round
from annotation.rounds import amendments
from annotation.rounds.engine.answering import Action, submit
from annotation.rounds.engine.leasing import next_task
from annotation.rounds.engine.reservations import free_tasks, reserve
from annotation.rounds.exclusions import exclude_annotator, reinstate_annotator
from annotation.rounds.labels import override_label
from annotation.rounds.lifecycle import close_round
from annotation.rounds.models import Round
from annotation.rounds.people import create_annotators, invite, seat
from annotation.rounds.simulation import simulate_annotators
from annotation.stats.options import ReportOptions
from annotation.stats.report import build_report
from metaphorum.corpora.models import Item
from metaphorum.corpora.writing import writing_to
from metaphorum.projects.models import User
from metaphorum.tables.records import ItemRecord
from tests.bundles.claims import Record, check, check_sheet
from tests.engine.driving import Visitor
from tests.questionnaires.asking import Respondent, new_link
from tests.recruiting.working import GOLD, Person


def scale(name, **more):
    return {"name": name, "type": "scale", "prompt": f"{name}?", "min": 1, "max": 5} | more


def choice(name, options=("yes", "no"), **more):
    return {"name": name, "type": "choice", "prompt": f"{name}?", "options": list(options)} | more


def simulated(round, count=3, *, close=True, **options):
    simulate_annotators(round=round, count=count, **options)
    if close:
        close_round(round=round)
    return round


def answer(participant, actions):
    for action in actions:
        key = next_task(participant=participant).submission_key
        submit(participant=participant, submission_key=key, sent={"quality": "2"}, action=action)


def with_outputs(make, sizes, items=12, **settings):
    add_outputs(dataset := make.dataset(items, name="uneven"), sizes)
    return make.round(dataset=dataset, annotators_per_unit=2, **settings)


def add_outputs(dataset, sizes):
    """`sizes` says how many outputs each system has for each item in turn."""
    with writing_to(dataset.project, dataset.name) as writer:
        ids = Item.objects.filter(dataset=dataset).values_list("id", flat=True)
        for name, counts in sizes.items():
            system = writer.system(name).pk
            writer.add_outputs(
                (system, item, rank, f"{name} {item} {rank}", rank == 2)
                for item, count in zip(ids, counts, strict=False)
                for rank in range(1, count + 1)
            )


def imported(make, header, rows, *options):
    (make.folder / "old.csv").write_text("\n".join([header, *rows]))
    make.cli("import", "judgments", "study/old", "old.csv", *options)
    return Round.objects.get(name="old")


ROUNDS = {}


def case(*expected):
    """The round's paragraph must also contain these words."""

    def register(build):
        ROUNDS[build.__name__] = build, expected
        return build

    return register


@case("No judgment has been collected.", "Under the protocol, annotators see")
def empty(make):
    questions = [scale("fluency"), scale("adequacy")]
    return make.round(6, "ab", questions=questions, layout="separate", planned_pairs=[["a", "b"]])


@case("1 applicant was turned away", "3 preferred not to say", "at least 4 answered “yes”")
def questionnaire(make):
    speaks = choice("speaks", ["Thai", "Urdu"], multiple=True)
    asked = [choice("native", admit=["yes"]), choice("expert"), speaks]
    round = make.round(1, "ab", annotators_per_unit=7, questionnaire=asked)
    for place in range(8):
        Respondent(
            native="yes" if place else "no",
            expert="[prefer not to say]" if place > 4 else "yes",
            speaks=["Thai", "Urdu"] if place > 1 else ["Urdu"],
        ).work(new_link(round))
    return round


@case("on 4 items. We took the only output of each system for each item.")
def sample_larger_than_the_dataset(make):
    return simulated(make.round(4, "ab", sample_items=50, outputs_per_item=3))


@case("drawn at random from 20", "The round is not closed yet", "that nobody judged")
def partial(make):
    round = make.round(20, "abc", sample_items=8, planned_pairs=[["a", "b"], ["a", "c"]])
    return simulated(round, 2, tasks_each=7, close=False)


@case("The round was closed with 3 of 24 planned tasks done", "did not allow a test")
def closed_early_with_one_annotator(make):
    return simulated(make.round(4, "ab"), 1, tasks_each=3)


@case("both the 3 documents and annotators", "For effort, lower is better", "sequential boundary")
def documents_and_a_direction_closed_early(make):
    items = [ItemRecord(str(n), f"In {n}.", fields={"talk": f"t{n % 3}"}) for n in range(9)]
    questions = [scale("fluency"), scale("effort", lower_is_better=True)]
    return simulated(make.round(items, "ab", questions=questions, document="talk"), tasks_each=16)


@case("both items and annotators", "come from one document")
def one_document(make):
    items = [ItemRecord(str(n), f"In {n}.", fields={"document": "only"}) for n in range(4)]
    return simulated(make.round(items, "ab"))


@case("6 judged each text (2 for each question)", "beside its input for adequacy only")
def separate_screens(make):
    questions = [
        scale("fluency", show_input=False),
        scale("adequacy"),
        scale("style", show_input=False),
    ]
    round = make.round(1, "a", questions=questions, layout="separate", annotators_per_unit=2)
    return simulated(round, 6, tasks_each=1)


@case("the answer on metaphor was “yes”", "shared one: metaphor and novelty", "faults:grammar")
def conditional_and_optional_questions(make):
    questions = [
        choice("metaphor", positive="yes"),
        scale("novelty", ask_if={"question": "metaphor", "answers": ["yes"]}),
        choice("faults", ("grammar", "facts"), multiple=True),
        {"name": "overall", "type": "slider", "prompt": "Overall?", "step": 0.5},
        choice("tone", ("warm", "cold", "flat")),
        {"name": "comment", "type": "text", "prompt": "Why?", "required": False},
    ]
    return simulated(make.round(5, "ab", questions=questions, layout="separate"), 4)


@case("the only output of b for 3 of the 12 items", "the 3 top-ranked outputs of a for each item")
def uneven_outputs(make):
    return simulated(with_outputs(make, {"a": [4] * 12, "b": [1] * 3}, outputs_per_item=3))


@case("1 to 2 randomly chosen outputs of a", "all 2 outputs of b")
def random_outputs(make):
    sizes = {"a": [3, 1, 3], "b": [2] * 3}
    return simulated(with_outputs(make, sizes, 3, outputs_per_item=2, pick_outputs="random"))


@case("for 1 to 4 of the 4 items, choosing by rank")
def every_system_with_other_items(make):
    sizes = {name: [2] * n for n, name in enumerate("abcd", 1)}
    return simulated(with_outputs(make, sizes, 4))


@case("left out 1 output", "detokenised", "Identical outputs", "reference text of 3 of the 4 items")
def copies_references_and_fields(make):
    items = [
        ItemRecord(str(n), f"In {n}.", f"Ref {n}." if n else "", fields={"topic": "x"})
        for n in range(4)
    ]
    outputs = {"a": ["Same .", "In 1.", "A 2.", "A 3."], "b": ["Same.", "B 1.", "B 2.", "B 3."]}
    settings = {"reference_system": "human", "show_fields": ["topic"]}
    dataset = make.dataset(items, outputs)
    return simulated(make.round(dataset=dataset, detokenise=True, rate_copies=False, **settings))


@case("The sample includes 1 output that copied")
def detokenising_that_changed_nothing(make):
    dataset = make.dataset(["One.", "Two."], {"a": ["One.", "Deux."]})
    return simulated(make.round(dataset=dataset, detokenise=True, rate_copies=True))


@case("we stopped short of 5 annotators", "As stopping early biases agreement")
def adaptive(make):
    adaptive = {"rule": "majority", "full_count_share": 0.25}
    round = make.round(16, questions=[choice("metaphor")], annotators_per_unit=5, adaptive=adaptive)
    return simulated(round, 5, noise=0.3)


@case("estimated probability had reached 0.92", "the Dawid-Skene model")
def adaptive_with_weights(make):
    adaptive = {"full_count_share": 0.25}
    round = make.round(16, questions=[choice("metaphor")], annotators_per_unit=5, adaptive=adaptive)
    return simulated(round, 5)


@case("1 had an account in the project", "what annotators were paid")
def judged_by_a_member(make):
    round = make.round(2, "ab", annotators_per_unit=1)
    (member,) = create_annotators(project=round.project, count=1)
    member.user = User.objects.get()
    member.save()
    answer(seat(round=round, annotator=member), [Action.SKIP, *[Action.ANSWER] * 3])
    return round


@case("which left", "A manager set 1 label.")
def labelling_with_ties(make):
    round = simulated(make.round(8, questions=[choice("metaphor")], annotators_per_unit=2), noise=1)
    override_label(round=round, unit_key="u1", question="metaphor", value="yes", reason="Clear.")
    return round


@case(
    "revised the guidelines twice, added items, added a system",
    "each p by 4",
    "in all but",
    "out of that",
)
def amended(make):
    round = make.round(9, "ab", sample_items=5, guidelines="First.")
    add_outputs(round.dataset, {"c": [1] * 9})
    simulated(round, tasks_each=4, close=False)
    for text in ("Second.", "Third."):
        amendments.revise_guidelines(round=round, text=text, reason="Clearer.")
    amendments.add_items(round=round, count=2, reason="More power.")
    amendments.add_system(round=round, system="c", reason="Late.")
    amendments.relabel_units(round=round, unit_keys=["u1"], reason="Misread.")
    (late,) = create_annotators(project=round.project, count=1)
    answer(seat(round=round, annotator=late), [Action.LATER, *[Action.ANSWER] * 18])
    return simulated(round)


@case("We excluded 1 further annotator", "found no free place", "reinstated")
def with_exclusions(make):
    round = simulated(make.round(4, "ab"), close=False)
    for name in ("simulated-001", "simulated-002"):
        exclude_annotator(round=round, pseudonym=name, reason="Guessed.")
    simulated(round, 2, close=False, seed=2)
    reinstate_annotator(round=round, pseudonym="simulated-002", reason="Did not guess.")
    return round


@case("No judgment counts.", "We excluded 1 annotator, with 4 completed tasks")
def everyone_excluded(make):
    round = simulated(make.round(2, "ab"), 1, close=False)
    exclude_annotator(round=round, pseudonym="simulated-001", reason="Guessed.")
    return round


@case("1 of 2 passed", "Of the annotators, 1 gave their consent", "We hid")
def screened_people_beside_a_program(make):
    screening = {
        "gold": GOLD,
        "practice": [{"input": "Practice.", "quality": 2}],
        "hidden_gold": [{"input": f"Hidden {n}.", "quality": 1} for n in range(5)],
        "hidden_gold_every": 2,
    }
    round = make.round(4, screening=screening, guidelines="Be fair.")
    simulated(round, 1, close=False)
    good, poor = invite(round=round, count=2).values()
    Person().work(good)
    Person((2,) * 10).work(poor)
    return round


@case("1 of 2 passed. A manager decided on 1 applicant.")
def a_failure_that_was_overruled(make):
    round = make.round(2, screening={"gold": GOLD})
    links = invite(round=round, count=2)
    (_first, good), (second, poor) = links.items()
    Person().work(good)
    Person((2,) * 10).work(poor)
    overrule_standing(pool=pool_of(round), pseudonym=second, passed=True, reason="Bad gold.")
    Person().work(poor)
    return round


@case("Annotators came from a pool", "A manager decided on 1 applicant.")
def a_pool_with_no_test(make):
    Pool.objects.create(project=make.project, name="experts")
    round = make.round(2, screening={"pool": "experts"})
    ((name, link),) = invite(round=round, count=1).items()
    overrule_standing(pool=pool_of(round), pseudonym=name, passed=True, reason="An expert.")
    Person().work(link)
    return round


@case("leave out 3 completed tasks that a marketplace has yet to confirm")
def work_that_is_not_confirmed(make):
    round = make.round(3, annotators_per_unit=2)
    tasks = [task.pk for task in free_tasks(round)]
    Visitor(reserve(round=round, task_ids=tasks, places=1)).work()
    return simulated(round, 1, close=False)


@case("No judgment has been collected.")
def screening_that_nobody_reached(make):
    hidden = [{"input": "Hidden.", "quality": 1}]
    return make.round(screening={"gold": GOLD, "hidden_gold": hidden})


@case("(answers ranged from 2 to 6 [TO FILL IN: the scale])", "1 output of b for 2 of the 5 items")
def imported_with_a_guessed_scale(make):
    rows = [
        f"{n},{s},w{a},{2 + (n + a) % 5}"
        for n in range(5)
        for s in "ab"[: 1 + (n < 2)]
        for a in range(3)
    ]
    return imported(make, "item,system,annotator,value", rows)


@case("(a scale from 2 to 6)")
def imported_with_a_given_scale(make):
    rows = [f"{n},a,w{a},{2 + (n + a) % 5}" for n in range(5) for a in range(2)]
    return imported(make, "item,system,annotator,value", rows, "--scale", "2-6")


@case(
    "4 judged each item (2 for each question)", "every answer was 3 [", "options that nobody chose"
)
def imported_with_other_annotators_for_each_question(make):
    rows = [
        f"{n},{criterion},{criterion}{a},{value}"
        for n in range(3)
        for a in range(2)
        for criterion, value in (("tone", ("warm", "cold")[n % 2]), ("ease", 3))
    ]
    return imported(make, "item,criterion,annotator,value", rows)


@pytest.fixture
def make(project, make_round, make_dataset, cli, tmp_path):
    return SimpleNamespace(
        project=project, round=make_round, dataset=make_dataset, cli=cli, folder=tmp_path
    )


def write_up(round):
    account = account_of(round, build_report(study_of_round(round), ReportOptions(resamples=100)))
    (paragraph,) = document_of(account, "methods").blocks()
    return account.report, paragraph.text, list(document_of(account, "datasheet").blocks())


@pytest.mark.parametrize("name", ROUNDS)
def test_each_statement_follows_from_the_stored_rows(make, name):
    build, expected = ROUNDS[name]
    round = build(make)
    round.refresh_from_db()
    report, methods, sheet = write_up(round)
    record = Record(round, report)
    check(methods, record)
    check_sheet(sheet, record)
    for words in expected:
        assert words in methods


def test_a_report_that_is_older_than_the_counts_is_said_to_be(make):
    round = simulated(make.round(6, "ab"), tasks_each=5, close=False)
    report = write_up(round)[0]
    simulated(round, 1, tasks_each=2, close=False, seed=2)
    account = account_of(round, report)
    (paragraph,) = document_of(account, "methods").blocks()
    assert "with 17 of 36 planned" in paragraph.text and "earlier, with 15 tasks" in paragraph.text
    sheet = document_of(account, "datasheet").blocks()
    (alpha,) = (row[2] for table in sheet for row in table.rows if row[0] == "4.3.11.2")
    assert "earlier, with 15 tasks" in alpha
    check(alpha, Record(round, report))


def test_a_false_or_unknown_sentence_is_caught(make):
    round = ROUNDS["separate_screens"][0](make)
    report, methods, _sheet = write_up(round)
    for wrong in (
        methods.replace("6 judged each text (2 for each question)", "2 judged each text"),
        methods.replace("the only output", "the 3 top-ranked outputs"),
        methods.replace("from 1 to 5", "from 2 to 5"),
        f"{methods} All were experts.",
    ):
        with pytest.raises(AssertionError):
            check(wrong, Record(round, report))


def test_the_datasheet_has_each_question_of_heds_3_once(make):
    """The numbers are those of the form at nlp-heds.github.io."""
    _report, _methods, sheet = write_up(make.round())
    numbers = """
        1.1.1 1.1.2 1.2 1.3.1.1 1.3.1.2 1.3.1.3 1.3.2.1 1.3.2.2 1.3.2.3 2.1 2.2 2.3 2.4 2.5
        3.1.1 3.1.2 3.1.3.1 3.1.3.2 3.1.3.3 3.2.1 3.2.2.1 3.2.2.2 3.2.2.3 3.2.2.4 3.2.3 3.2.4 3.2.5
        3.3.1 3.3.2 3.3.3.1 3.3.3.2 3.3.4.1 3.3.4.2 3.3.5 3.3.6 3.3.7 3.3.8
        4.1.1 4.1.2 4.1.3 4.2.1 4.2.2 4.2.3 4.3.1.1 4.3.1.2 4.3.2 4.3.3 4.3.4 4.3.5 4.3.6 4.3.7
        4.3.8 4.3.9 4.3.10 4.3.11.1 4.3.11.2 4.3.12.1 4.3.12.2 5.1 5.2 5.3 5.4
    """
    assert [row[0] for table in sheet for row in table.rows] == re.findall(r"\S+", numbers)


def test_the_scale_of_rankme_is_not_guessed_from_its_answers(cli, project, shared_data):
    cli("import", "judgments", "study/rankme", shared_data / "judgments/rankme-e2e/long.csv")
    round = Round.objects.get()
    report, methods, sheet = write_up(round)
    check(methods, record := Record(round, report))
    check_sheet(sheet, record)
    assert "ranged from 2 to 6 [TO FILL IN: the scale]" in methods and "a scale" not in methods


def test_a_given_scale_stays_given_when_a_further_file_comes(make):
    ROUNDS["imported_with_a_given_scale"][0](make)
    (make.folder / "more.csv").write_text("item,system,annotator,value\n9,a,w1,7")
    assert (
        "off its scale" in make.cli("import", "judgments", "study/old", "more.csv", ok=False).stderr
    )
    (make.folder / "more.csv").write_text("item,system,annotator,value\n9,a,w1,3")
    make.cli("import", "judgments", "study/old", "more.csv")
    assert "(a scale from 2 to 6)" in write_up(Round.objects.get())[1]
