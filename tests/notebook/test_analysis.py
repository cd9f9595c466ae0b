"""`metaphorum.analyze` gives for a DataFrame what the command gives for the clean file."""

import inspect
import json
import subprocess
import sys
from itertools import combinations, product

import numpy as np
import pandas as pd
import pytest

import metaphorum
from annotation.stats.options import ReportOptions
from annotation.stats.report import build_report
from annotation.stats.study import Criterion, Study
from metaphorum import InputError
from metaphorum.cli.commands import reporting

RANDOM = np.random.default_rng(0)
ITEMS, SYSTEMS, PEOPLE = range(101, 113), ["big", "reference"], ["alice", "bob", "carol"]
KEY = ["item", "system"]
QUICK = {"resamples": 100}


def table(columns, *values):
    return pd.DataFrame(list(product(*values)), columns=columns)


RATINGS = table([*KEY, "annotator", "criterion"], ITEMS, SYSTEMS, PEOPLE, ["fluency"])
RATINGS["value"] = RANDOM.integers(1, 5, len(RATINGS)) + (RATINGS["system"] == "big")
RATINGS = RATINGS.drop(index=[4, 31]).reset_index(drop=True)
UNRATED = pd.DataFrame([[101, "reference", "bob", "fluency", np.nan]], columns=RATINGS.columns)
WITH_GAP = pd.concat([RATINGS, UNRATED])

VOTES = table(["item", "annotator", "pair"], ITEMS, PEOPLE, list(combinations("xyz", 2)))
VOTES[["system_a", "system_b"]] = VOTES.pop("pair").tolist()
VOTES["winner"] = RANDOM.choice(["a", "a", "b", "tie"], len(VOTES))

BEST_WORST = pd.DataFrame(
    [
        (number, person, *shown, *RANDOM.permutation(shown)[:2])
        for number, shown in enumerate(combinations(range(1, 7), 4))
        for person in PEOPLE
    ],
    columns=["tuple", "annotator", "item_1", "item_2", "item_3", "item_4", "best", "worst"],
)

SPANS = table([*KEY, "annotator"], ITEMS, SYSTEMS, PEOPLE)
SPANS["output"] = "A text for " + SPANS["item"].astype(str) + " by " + SPANS["system"]
SPANS["start"] = pd.array(RANDOM.choice([0, 2, 7, None], len(SPANS)), dtype="Int64")
SPANS["end"] = SPANS["start"] + 4
SPANS["category"] = np.where(SPANS["start"].isna(), None, "fluency")
SPANS["severity"] = SPANS["category"].map({"fluency": "minor"})

LISTS = table(["item", "annotator"], ITEMS, PEOPLE)
LISTS["label"] = [[x for x in ("joy", "irony") if RANDOM.random() < 0.5] for _ in LISTS.index]


@pytest.fixture
def command(cli, tmp_path):
    """The command's report of a table saved as CSV. Tables among its arguments are saved too."""

    def saved(frame, name):
        frame.to_csv(tmp_path / name, index=False)
        return name

    def run(frame, *options):
        given = [
            saved(each, options[place - 1].lstrip("-")) if isinstance(each, pd.DataFrame) else each
            for place, each in enumerate(options)
        ]
        done = cli("analyze", saved(frame, "clean.csv"), "--resamples", 100, *given)
        return json.loads(done.stdout) | {"name": "DataFrame"}

    return run


def analysed(frame, **options):
    return metaphorum.analyze(frame, **QUICK, **options).to_dict()


def test_ratings_in_any_of_pandas_forms_give_the_clean_files_report(command):
    clean, axes = command(RATINGS), [*KEY, "criterion"]
    assert clean["criteria"]["fluency"]["judgments"] == 70
    forms = {
        "as it is": RATINGS,
        "floats and NaN": WITH_GAP.astype({"item": float}),
        "nullable": WITH_GAP.convert_dtypes(),
        "arrow": WITH_GAP.convert_dtypes(dtype_backend="pyarrow"),
        "categories": WITH_GAP.astype("category"),
        "objects": WITH_GAP.astype(object),
        "shuffled": RATINGS.sample(frac=1, random_state=0),
        "item as index": RATINGS.set_index("item"),
        "index with no name": RATINGS.set_index("item").rename_axis(None),
        "series": RATINGS.set_index([*axes, "annotator"])["value"],
        "records": RATINGS.to_dict("records"),
        "by annotator": RATINGS.pivot(index=axes, columns="annotator", values="value"),
        "by system": RATINGS.pivot(
            index=["item", "annotator"], columns=["criterion", "system"], values="value"
        ),
    }
    assert [name for name, frame in forms.items() if analysed(frame) != clean] == []


def test_a_wide_table_with_gaps_gives_the_clean_files_report(command):
    wide = RATINGS[RATINGS["system"] == "reference"].pivot(
        index="item", columns="annotator", values="value"
    )
    wide.columns = ["rater1", "rater2", "rater3"]
    clean = command(wide.astype("Int64").reset_index())
    assert [entry["annotators"] for entry in clean["criteria"].values()] == [3]
    assert analysed(wide) == analysed(wide.set_axis(wide.index.astype(str).rename(None))) == clean


@pytest.mark.parametrize("zone", [None, "UTC", "Asia/Tokyo"])
def test_timestamps_give_the_clean_files_weeks(command, zone):
    times = pd.Timestamp("2026-03-01 20:00") + pd.to_timedelta(RATINGS["item"] - 101, unit="D")
    frame = RATINGS.assign(submitted_at=times.dt.tz_localize(zone).mask(RATINGS.index == 3))
    report = analysed(frame)
    assert len(report["criteria"]["fluency"]["agreement"]["by_week"]) == 3
    assert report == command(frame)


@pytest.mark.parametrize("kind", [list, tuple, set, np.array])
def test_cells_that_hold_several_labels_are_sets(command, kind):
    report = analysed(LISTS.assign(label=LISTS["label"].map(kind)))
    assert sorted(report["criteria"]) == ["label:irony", "label:joy"]
    assert report == command(LISTS.assign(label=LISTS["label"].map(json.dumps)))


@pytest.mark.parametrize(
    ("frame", "floats", "part"),
    [
        (VOTES, ["item"], "preferences"),
        (BEST_WORST, ["item_4", "best"], "best_worst"),
        (SPANS, ["start", "end"], "spans"),
    ],
)
def test_other_kinds_of_answers_give_the_clean_files_report(command, frame, floats, part):
    changed = frame.astype(dict.fromkeys(floats, float)).sample(frac=1, random_state=0)
    report = metaphorum.analyze(changed.sort_index(), **QUICK)
    assert report.to_dict()[part]
    assert report.to_dict() == command(frame)
    assert len(report.agreement) and report.tables and "<table" in report._repr_html_()


def test_options_are_the_commands_in_pythons_terms(command):
    frame = RATINGS.rename(columns={"item": "line"}).assign(genre=RATINGS["item"] % 2)
    frame.loc[0, "value"] = 99
    scores = table(KEY, ITEMS, SYSTEMS).assign(bleu=RANDOM.random(24))
    verdicts = table([*KEY, "judge"], range(101, 131), SYSTEMS, ["gpt"])
    verdicts["value"] = RANDOM.integers(1, 6, len(verdicts))
    report = metaphorum.analyze(
        frame,
        map={"item": "line"},
        scale=(1, 5),
        missing=99,
        by="genre",
        pair=("reference", "big"),
        exclude={"carol": "Too fast."},
        lower_is_better=["bleu"],
        keep_names=True,
        level="interval",
        seed=np.int64(3),
        scores=scores.set_index(KEY),
        judges=verdicts,
        epsilon=0.2,
        document=None,
        **QUICK,
    )
    assert report.to_dict() == command(
        *(frame, "--map", "item=line", "--scale", "1-5", "--missing", 99, "--by", "genre"),
        *("--pair", "reference,big", "--exclude", "carol=Too fast.", "--lower-is-better", "bleu"),
        *("--keep-names", "--level", "interval", "--seed", 3, "--scores", scores),
        *("--judges", verdicts, "--epsilon", 0.2),
    )
    entry = report.to_dict()["criteria"]["fluency"]
    assert report.correlations["pearson"].tolist() == [entry["correlations"]["bleu"]["pearson"]]
    estimates = {name: own["estimate"] for name, own in entry["judges"]["gpt"]["systems"].items()}
    assert report.estimates.set_index("system")["estimate"].to_dict() == estimates
    assert report.judges["judge"].tolist() == ["gpt"]
    assert report.breakdowns["group"].tolist() == ["0", "0", "1", "1"]
    assert report.annotators["annotator"].tolist() == ["alice", "bob"]


def test_rows_are_chosen_turned_ordered_and_reached_into_as_in_the_command(command):
    words = ["Bad", "Poor", "Fair, I think", "Good", "Fine"]
    frame = RATINGS.assign(value=[{"said": [words[n - 1]]} for n in RATINGS["value"]], part=1.0)
    frame = pd.concat([frame, frame.assign(part=2.0)]).rename(columns={"value": "reply"})
    found = analysed(frame, map={"value": "reply.said[0]"}, where={"part": 1}, order=words)
    assert (
        found["criteria"]["fluency"]["systems"]
        == (command(RATINGS)["criteria"]["fluency"]["systems"])
    )
    matrix = pd.DataFrame(RANDOM.integers(1, 6, (3, 4)), PEOPLE, list("wxyz"))
    (entry,) = analysed(matrix, rows="annotators")["criteria"].values()
    assert (entry["annotators"], entry["units"]) == (3, 4)


def test_a_tools_export_is_recognised_in_a_frame():
    def annotation(person, rating):
        result = {"from_name": "stars", "type": "rating", "value": {"rating": rating}}
        return {"completed_by": person, "result": [result]}

    tasks = pd.DataFrame(
        {
            "id": n,
            "data": {"text": f"Text {n}."},
            "annotations": [annotation(1, n), annotation(2, n)],
        }
        for n in range(1, 5)
    )
    entry = analysed(tasks)["criteria"]["stars"]
    assert (entry["judgments"], entry["alpha"]["value"]) == (8, 1)


def test_every_option_of_the_command_is_taken():
    names = {n.removeprefix("read_") for n in inspect.signature(reporting.analyze).parameters}
    names -= {"file", "format", "output", "only", "language", "resamples"}
    assert analysed(LISTS, **dict.fromkeys(names)) == analysed(LISTS)


@pytest.mark.parametrize(
    ("frame", "options", "cause"),
    [
        (RATINGS, {"lower_is_beter": "x"}, "no option “lower_is_beter”.*lower_is_better"),
        (RATINGS, {"level": "odd"}, "level: Input should be 'nominal'"),
        (RATINGS, {"seed": [1, 2]}, "takes one value"),
        (RATINGS, {"seed": -1}, "seed: .*greater than or equal to 0"),
        (RATINGS, {"scale": (1, 3)}, "DataFrame cannot be used"),
        (RATINGS[:0], {}, "DataFrame is empty"),
        (pd.DataFrame(), {}, "DataFrame is (empty|damaged)"),
        (RATINGS.to_numpy(), {}, "not a numpy.ndarray"),
    ],
)
def test_bad_input_names_its_cause(frame, options, cause):
    with pytest.raises(InputError, match=cause):
        metaphorum.analyze(frame, **options)


def test_the_tables_hold_the_reports_figures():
    before = RATINGS.copy()
    report = metaphorum.analyze(RATINGS, **QUICK)
    entry, systems = report.to_dict()["criteria"]["fluency"], report.systems.set_index("system")
    means = RATINGS.groupby(KEY)["value"].mean().groupby("system").mean()
    assert systems["mean"].to_dict() == pytest.approx(means.to_dict())
    assert systems.loc["big", ["ci_low", "ci_high"]].tolist() == entry["systems"]["big"]["ci"]
    (pair,), (row,) = entry["comparisons"], report.comparisons.to_dict("records")
    assert (row["a"], row["p"], row["panel_p"]) == ("big", pair["p"], pair["panel"]["p"])
    assert report.agreement["alpha"].tolist() == [entry["alpha"]["value"]]
    assert report.items.empty and "simulated" not in systems
    assert "Read 70 rows from DataFrame" in report.notes[0]
    assert RATINGS.equals(before)
    report.to_dict()["criteria"].clear()
    assert len(report.systems) == 2


def test_votes_and_best_worst_have_their_own_figures():
    votes = metaphorum.analyze(VOTES.assign(simulated=True), **QUICK)
    assert votes.systems["strength"].sum() == pytest.approx(0)
    assert len(votes.comparisons) == 3
    assert votes.systems["simulated"].all() and "Simulated data" in repr(votes)
    items = metaphorum.analyze(BEST_WORST, **QUICK).items.set_index("item")
    net = (BEST_WORST["best"] == 1).sum() - (BEST_WORST["worst"] == 1).sum()
    assert items.loc["1", "score"] == pytest.approx(net / 30)


def test_an_undefined_figure_is_nan_with_its_reason():
    (row,) = metaphorum.analyze(RATINGS[:3], **QUICK).systems.to_dict("records")
    assert np.isnan(row["ci_low"]) and row["reason"]


def test_it_displays_as_the_report_and_saves_as_the_command_does(tmp_path):
    frame = RATINGS.replace({"system": {"big": "<script>$x$"}})
    report = metaphorum.analyze(frame, name="试点", language="zh-hans", **QUICK)
    page = report._repr_html_()
    assert "&lt;script&gt;$x$" in page and "<script" not in page and "body {" not in page
    assert "试点" in page and 'lang="zh-hans"' in page and "data:image/svg+xml" in page
    assert "<svg" in report.plot()._repr_svg_()
    report.save(tmp_path / "means.tex", only="means")
    assert "tabular" in (tmp_path / "means.tex").read_text()
    with pytest.raises(InputError, match="no such plot"):
        report.plot("pie")


def test_a_study_needs_only_the_five_usual_columns(command):
    study = Study(WITH_GAP, (Criterion("fluency"),))
    found, clean = build_report(study, ReportOptions(**QUICK)), command(RATINGS, "--keep-names")
    for key in ("systems", "comparisons", "alpha"):
        assert found["criteria"]["fluency"][key] == clean["criteria"]["fluency"][key]
    with pytest.raises(InputError, match="alice"):
        Study(pd.concat([RATINGS, RATINGS[:1].assign(value=1)]), study.criteria)


@pytest.mark.slow
def test_importing_loads_nothing_and_analysing_needs_no_site(tmp_path):
    program = f"""
import sys, metaphorum
assert not {{"pandas", "httpx", "pydantic"}} & set(sys.modules)
metaphorum.Client
assert "django" not in sys.modules
metaphorum.analyze({RATINGS.to_dict("records")}, resamples=100)._repr_html_()
assert not {{"django.db", "torch"}} & set(sys.modules)
"""
    home = tmp_path / "home"
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("METAPHORUM_HOME", str(home))
        patch.delenv("DJANGO_SETTINGS_MODULE", raising=False)
        subprocess.run([sys.executable, "-c", program], check=True)
    assert not home.exists()
