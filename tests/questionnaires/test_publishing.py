import io
import json
import zipfile
from itertools import product

import pytest

from annotation.bundles.exporting import export_bundle
from annotation.bundles.repeating import repeat_study
from annotation.bundles.verifying import verify_bundle
from annotation.reports.loading import study_of_round
from annotation.rounds.questionnaire import published_counts, questionnaire_facts
from annotation.rounds.simulation import simulate_annotators
from annotation.stats.options import ReportOptions
from annotation.stats.report import build_report
from metaphorum.errors import InputError
from tests.questionnaires.asking import NATIVE, REMARKS, Respondent, new_link

HOME = {"name": "home", "type": "choice", "options": ["Peru", "Iran", "Fiji"], "prompt": "From?"}
QUICK = ReportOptions(resamples=100)


@pytest.fixture
def answered(make_round):
    """Natives rate everything 4 and the others 2. One person is from Fiji."""
    round = make_round(3, "ab", annotators_per_unit=7, questionnaire=[NATIVE, HOME, REMARKS])
    for place, home in enumerate(["Peru"] * 6 + ["Fiji"]):
        native, rating = ("yes", 4) if place < 4 else ("no", 2)
        person = Respondent(rating, native=native, home=home)
        person.send(person.work(new_link(round)), q_remarks="My neighbour is Zebedee.")
    round.refresh_from_db()
    return round


def test_no_published_count_singles_out_a_small_group():
    for counts in product(range(8), repeat=3):
        sizes = {name: count for name, count in zip("abc", counts, strict=True) if count}
        found = published_counts(sizes)
        exact, bounds = dict(found["counts"]), dict(found["at_least"])
        assert all(3 <= count == sizes[name] for name, count in exact.items())
        assert all(3 <= count < sizes[name] for name, count in bounds.items())
        assert sum(exact.values()) + sum(bounds.values()) + found["merged"] == sum(counts)
        assert found["merged"] not in (1, 2) or sum(counts) < 3
        if all(size >= 3 for size in sizes.values()):
            assert exact == sizes
    assert published_counts({"a": 99, "b": 1}) == published_counts({"a": 98, "b": 1, "c": 1})


@pytest.mark.parametrize(
    ("after", "learners", "counts"),
    [("no", 1, []), ("yes", 1, []), ("no", 3, [["Peru", 3]]), ("yes", 0, [["Peru", 4]])],
)
def test_a_follow_up_question_does_not_reveal_a_merged_group(make_round, after, learners, counts):
    follow_up = HOME | {"ask_if": {"question": "native", "answers": [after]}}
    round = make_round(1, annotators_per_unit=7, questionnaire=[NATIVE, follow_up])
    for native in ["yes"] * 4 + ["no"] * learners:
        Respondent(native=native, home="Peru").work(new_link(round))
    _native, home = questionnaire_facts(round)["answers"]
    assert (home["counts"], home["at_least"], home["merged"]) == (counts, [], 0)


def test_a_bundle_holds_only_counts_and_repeats_the_questionnaire(answered, project):
    export_bundle(stream := io.BytesIO(), round=answered, options=QUICK, comments=True)
    with zipfile.ZipFile(stream) as archive:
        files = {name.split("/")[-1]: archive.read(name).decode() for name in archive.namelist()}
    holding = lambda word: {name for name, text in files.items() if word in text}  # noqa: E731
    assert holding("Zebedee") == holding("questionnaire:") == set()
    assert holding("Fiji") == {"protocol.json"}
    assert holding("Peru") == {"protocol.json", "conduct.json", "methods.md", "datasheet.md"}
    native, home = json.loads(files["conduct.json"])["questionnaire"]["answers"]
    assert native["counts"] == [["yes", 4], ["no", 3]]
    assert (home["counts"], home["at_least"], home["merged"]) == ([], [["Peru", 4]], 3)
    assert "4 answered “yes” and 3 answered “no”" in files["methods.md"]
    assert "who these annotators were" not in files["methods.md"]

    again = repeat_study(project=project, name="again", verified=verify_bundle(stream))
    assert again.protocol.questionnaire == answered.protocol.questionnaire
    assert not again.replies.exists()


def test_a_bundle_says_why_it_cannot_be_broken_down_by_an_answer(answered):
    options = ReportOptions(resamples=100, by=["questionnaire:native"])
    with pytest.raises(InputError, match="A bundle holds only their counts"):
        export_bundle(io.BytesIO(), round=answered, options=options)


def test_results_are_broken_down_by_an_answer(answered, client_of, manager):
    fields = ["questionnaire:native", "questionnaire:home"]
    report = build_report(study_of_round(answered), ReportOptions(resamples=100, by=fields))
    assert report["breakdown_fields"] == fields[:1]
    by_native, by_home = report["criteria"]["quality"]["breakdowns"].values()
    found = {name: (g["annotators"], g["systems"]["a"]["mean"]) for name, g in by_native.items()}
    assert found == {"yes": (4, 4), "no": (3, 2)}
    assert list(by_home) == ["[small groups]"]

    client = client_of(manager)
    page = client.get("/p/study/rounds/pilot/results/breakdowns/", {"by": fields[0]})
    assert "quality by questionnaire:native" in page.text
    query = {"field": fields[0], "group": "no"}
    behind = client.get("/p/study/rounds/pilot/results/judgments/", query).text
    assert "A007" in behind and "A001" not in behind


def test_votes_are_broken_down_too(make_round):
    round = make_round(
        4, "ab", preset="preference", annotators_per_unit=12, questionnaire=[NATIVE], seed=2
    )
    simulate_annotators(round=round, count=12)
    options = ReportOptions(resamples=100, by=["questionnaire:native"])
    (entry,) = build_report(study_of_round(round), options)["preferences"].values()
    said = [answers["native"] for answers in round.replies.values_list("answers", flat=True)]
    groups = entry["breakdowns"]["questionnaire:native"]
    assert {name: group["votes"] for name, group in groups.items()} == {
        answer: 4 * said.count(answer) for answer in ("yes", "no")
    }
