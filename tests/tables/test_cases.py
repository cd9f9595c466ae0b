"""Small files in the shapes of public exports, each with a result that was worked out apart."""

import csv
import io
import json
import shlex

import pytest

APPRAISE = "--columns username,system,itemId,itemType,srcLang,trgLang,score,timeStart,timeEnd"
ORDER = "--order 'Poor,Fair,Good,Very good'"


@pytest.fixture
def run(cli, shared_data):
    """A command, with the name of a case standing for its file."""
    folder = shared_data.parent / "cases"
    files = {path.name: path for path in folder.iterdir()}
    return lambda line, ok=True: cli(*(files.get(word, word) for word in shlex.split(line)), ok=ok)


def rows_of(result):
    return list(csv.DictReader(io.StringIO(result.stdout)))


def figures(run, arguments):
    """For each criterion: judgments, units, annotators, α, and each system's mean."""
    report = json.loads(run(f"analyze {arguments} --resamples 100").stdout)
    return {
        name: (
            *(own[count] for count in ("judgments", "units", "annotators")),
            None if (alpha := own["alpha"]["value"]) is None else round(alpha, 4),
            {system: round(each["mean"], 4) for system, each in own.get("systems", {}).items()},
        )
        for name, own in report["criteria"].items()
    }


LIKERT = {"label": (12, 6, 2, 0.7459, {"A": 3.3333, "B": 1.3333})}
RATING = {"rating": (8, 4, 2, 0.7308, {"A": 4.25, "B": 1.5})}
SETS = {f"label:{label}": (8, 4, 2, 1, {}) for label in ("anger", "irony", "joy")}
QUALTRICS = {"label": (12, 4, 3, 0.8255, {})}
GOOGLE = {"label": (12, 4, 3, 0.5, {})}
MICROSOFT = {"label": (12, 4, 3, 0.0833, {})}
DIRECT = {"score": (8, 4, 2, 0.9729, {"sysA": 85, "sysB": 55})}
NESTED = {
    "coherence": (12, 4, 3, 0.8693, {"A": 4.3333, "B": 1.8333}),
    "fluency": (12, 4, 3, 0.7556, {"A": 4.5, "B": 2.5}),
}
FIGURES = {
    "label-studio-rating.csv": RATING,
    "label-studio-min-rating.json": RATING,
    "multilabel-lists.jsonl": SETS,
    "doccano-multilabel.csv": SETS,
    "likert-numbered.csv": LIKERT,
    f"likert-words.csv --level ordinal {ORDER}": LIKERT,
    "matrix-raters-in-rows.csv --rows annotators": {"label": (18, 6, 3, 0.9221, {})},
    "matrix-r-write-csv.csv": {"label": (17, 6, 3, 0.9184, {})},
    "matrix-r-write-csv.csv --map 'annotator=column 1'": {"label": (17, 6, 3, 0.9184, {})},
    "criteria-as-annotators.csv": dict.fromkeys(
        ("has_simile", "has_irony", "is_fluent"), (4, 4, 1, None, {})
    ),
    "qualtrics.csv": QUALTRICS,
    "qualtrics.csv --map status= --map annotator=ResponseId": QUALTRICS,
    "google-forms.csv": GOOGLE,
    "google-forms.csv --map annotator=Timestamp": GOOGLE,
    "google-forms-long-options.csv --map annotator=Timestamp": GOOGLE,
    "ms-forms.csv": MICROSOFT,
    "ms-forms.csv --map annotator=ID": MICROSOFT,
    "appraise-bad-refs.csv": DIRECT,
    f"appraise-bad-refs.csv {APPRAISE} --repeats last": DIRECT,
    f"appraise-bad-refs.csv {APPRAISE} --repeats first": DIRECT,
    "source-is-system.csv --map annotator=labeller_id --map item=qa_id": {
        "readability": (12, 6, 2, 0.8529, {}),
        "relevance": (12, 6, 2, 0.9127, {}),
    },
    "prodigy-choice.jsonl": {"label": (8, 4, 2, 0.5333, {})},
    "potato-radio.tsv": {"kind": (8, 4, 2, 0.5333, {})},
    "nested-annotations.jsonl": NESTED,
    "nested-annotations.jsonl --annotator annotations": NESTED,
    "argilla-records.json": {"quality": (8, 4, 2, 0.5333, {})},
    "two-header-rows.xlsx": dict.fromkeys(("fluency", "adequacy"), (8, 4, 2, 0.9103, {})),
    "sheet-per-annotator.xlsx": {"fluency": (12, 4, 3, 0.8255, {})},
    "nfd-system.csv": {"label": (4, 2, 2, 1, {"modèle": 3})},
}


@pytest.mark.parametrize("arguments", FIGURES)
def test_a_file_gives_its_figures(run, arguments):
    assert figures(run, arguments) == FIGURES[arguments]


def test_mqm_gives_its_penalties(run):
    means = figures(run, "mqm.tsv --map item=seg_id")["spans:penalty"][-1]
    assert means == {"sysA": 0.5, "sysB": 5.5}


def test_a_count_is_no_item_and_gold_is(run):
    labels = rows_of(run("aggregate count-column.csv"))
    assert {row["item"] for row in labels} == {"GOLD", "BART", "PGN"}
    assert figures(run, "count-column.csv")["label"][:3] == (12, 3, 6)


@pytest.mark.parametrize(
    ("arguments", "says", "never"),
    [
        ("label-studio-no-answer.json", "holds no answers", "--criterion"),
        ("prolific-demographics.csv", "Prolific's demographic export", "--map"),
        ("prolific-demographics.csv --map status=", "holds no judgments", "--map"),
        ("source-is-system.csv --map annotator=labeller_id", "--map item=qa_id", "--repeats"),
        ("matrix-raters-in-rows.csv", "--rows annotators", "--repeats"),
        ("likert-words.csv --level ordinal", "--order", "--repeats"),
        ("two-header-rows.xlsx --header-row 2", "does not say who", "--rows"),
    ],
)
def test_a_refusal_names_the_cause_and_gives_no_bad_advice(run, arguments, says, never):
    message = run(f"analyze {arguments}", ok=False).stderr
    assert says in message
    assert never not in message


@pytest.mark.parametrize(
    ("arguments", "labels"),
    [
        ("doccano-unlabelled.jsonl --annotator bob", ["figurative", "literal", "literal"]),
        ("prodigy-one-annotator.jsonl --annotator ann", ["figurative", "literal"] * 2),
    ],
)
def test_one_annotators_labels(run, arguments, labels):
    assert [row["label"] for row in rows_of(run(f"aggregate {arguments}"))] == labels


def test_rouge_keeps_marks_and_accents(run):
    scores = rows_of(run("score rouge-marks.csv --metrics rouge_1,rouge_l"))
    assert [(float(row["rouge_1"]), float(row["rouge_l"])) for row in scores] == [(0, 0)] * 4


@pytest.fixture
def imported(run, project):
    """Imports files into one dataset, and gives its export of the last kind."""

    def load(*imports):
        for kind, arguments in imports:
            load.said = run(f"import {kind} {project.name}/d {arguments}").stderr
        return rows_of(run(f"export {kind} {project.name}/d"))

    return load


def test_a_lines_number_is_its_key(imported):
    assert [row["item"] for row in imported(("items", "src-blank.txt"))] == ["1", "3", "4"]
    assert "Blank lines, whose numbers no item has: 1 (line 2)" in imported.said
    outputs = imported(("outputs", "hyp-blank-other-line.txt --system s"))
    assert [(row["input"], row["output"]) for row in outputs] == [
        ("The kettle sings.", "Der Kessel singt."),
        ("The bus is late.", ""),
        ("Night folds the town.", "Die Nacht faltet die Stadt."),
    ]
    assert "no item has their number: “2”" in imported.said


def test_a_blank_line_is_an_empty_output(imported):
    outputs = imported(("items", "src.txt"), ("outputs", "hyp-blank-middle.txt --system s"))
    assert [row["output"] for row in outputs[1:3]] == ["", "Der Bus ist spät."]
    assert len(outputs) == 4


def test_a_stray_carriage_return_ends_no_line(imported):
    outputs = imported(("items", "src.txt"), ("outputs", "hyp-stray-cr.txt --system s"))
    assert (len(outputs), outputs[2]["output"]) == (4, "Der Bus ist spät.")
    assert "Carriage returns inside a line, kept as text: 1 (line 2)" in imported.said


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("items-big5.txt", "時間像一條安靜的河流。"),
        ("items-cp1251.csv", "Время течёт тихой рекой."),
        ("items-latin2.csv", "Czas płynie cichą rzeką."),
        ("items-sjis.csv", "月は空にかかった銀貨だ。"),
    ],
)
def test_older_encodings(imported, file, text):
    assert text in [row["text"] for row in imported(("items", file))]


@pytest.mark.parametrize(
    "options", ["", "--map input=doc.text", "--map output=filtered_resps --map input=doc"]
)
def test_the_harness(imported, options):
    first = imported(("outputs", f"lm-eval-samples.jsonl --system m {options}"))[0]
    assert (first["output"], first["input"]) == ("Output 0.", "The kettle sings.")


def test_fairseq(imported):
    outputs = imported(("items", "src.txt"), ("outputs", "fairseq-generate.txt --system fs"))
    assert [(row["input"], row["output"]) for row in outputs] == [
        ("The kettle sings.", "Der Kessel pfeift ."),
        ("Rain taps the roof.", "Regen schlägt aufs Dach ."),
    ]


@pytest.mark.parametrize("options", ["", "--separator ' '"])
def test_scores_between_spaces_and_tabs(imported, options):
    outputs = (("outputs", f"hyp-blank-middle.txt --system sys{name}") for name in "AB")
    scores = imported(("items", "src.txt"), *outputs, ("scores", f"wmt-space-header.tsv {options}"))
    found = {(row["system"], row["item"]): float(row["value"]) for row in scores}
    assert found == {("sysA", "1"): -1, ("sysA", "2"): 0, ("sysB", "1"): -5, ("sysB", "2"): -2}
