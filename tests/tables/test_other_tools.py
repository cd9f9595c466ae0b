import csv
import io
import json
from collections import Counter
from datetime import UTC, datetime

import pytest

from metaphorum.tables import ReadOptions, read_judgments

STANDARD = ["HITId", "WorkerId", "AssignmentStatus", "SubmitTime", "WorkTimeInSeconds"]


def batch(columns, *assignments):
    """Each assignment is a HIT, a worker, a status and its own cells; rows are two cells short."""
    stream = io.StringIO()
    writer = csv.writer(stream, quoting=csv.QUOTE_ALL)
    writer.writerow([*STANDARD, *columns, "Approve", "Reject"])
    for hit, worker, status, *cells in assignments:
        writer.writerow([hit, worker, status, "Sat Nov 30 14:09:26 PST 2019", "30", *cells])
    return stream.getvalue()


@pytest.mark.parametrize(
    "answers",
    [["Answer.fluency1", "Answer.fluency2"], ["Answer.0_fluency", "Answer.1_fluency"]],
    ids=["number after", "number before, from 0"],
)
def test_numbered_columns_are_units_of_a_hit(read, answers):
    content = batch(
        ["Input.text1", "Input.text2", *answers, "Answer.comments"],
        ["H", "W1", "Submitted", "two\nlines", "second", "3", "4", "Thanks"],
        ["H", "W2", "Rejected", "two\nlines", "second", "1", "1", ""],
    )
    records, summary = read(read_judgments, content)
    assert [(r.item, r.criterion, r.annotator, r.value, r.input, r.seconds) for r in records] == [
        ("H-1", "fluency", "W1", "3", "two\nlines", 15),
        ("H-2", "fluency", "W1", "4", "second", 15),
    ]
    assert records[0].submitted_at == datetime(2019, 11, 30, 22, 9, 26, tzinfo=UTC)
    assert (summary.counts["rejected_assignments"], summary.counts["rejected_judgments"]) == (1, 2)
    assert "“comments”" in summary.notes[0]


def test_numbered_answers_about_one_input_are_criteria(read):
    content = batch(
        ["Input.id", "Input.model", "Input.text", "Answer.q1", "Answer.q2"],
        ["H", "W", "Approved", "7", "gpt", "A river.", "3", "4"],
    )
    records, _ = read(read_judgments, content)
    assert [(r.item, r.system, r.criterion) for r in records] == [
        ("7", "gpt", "q1"),
        ("7", "gpt", "q2"),
    ]


def test_task_answers_json_and_radio_buttons(read):
    answers = {
        "fluency1": {"1": False, "2": True},
        "fluency2": 4,
        "kind1": {"label": "simile"},
        "kind2": "none",
    }
    content = batch(
        ["Input.text1", "Input.text2", "Answer.taskAnswers"],
        ["H", "W", "Approved", "a", "b", json.dumps([answers])],
    )
    assert [(r.input, r.criterion, r.value) for r in read(read_judgments, content)[0]] == [
        ("a", "fluency", "2"),
        ("b", "fluency", "4"),
        ("a", "kind", "simile"),
        ("b", "kind", "none"),
    ]


def test_a_column_for_each_radio_button(read):
    content = batch(
        ["Input.text", "Answer.metaphor.yes", "Answer.metaphor.no"],
        ["H", "W", "Approved", "a", "false", "true"],
    )
    assert [(r.criterion, r.value) for r in read(read_judgments, content)[0]] == [
        ("metaphor", "no")
    ]


def test_an_answer_like_level_2_is_not_split_into_an_item_and_a_rating(read):
    content = batch(
        ["Input.text", "Answer.grade"],
        ["H1", "W", "Approved", "a", "Level 2"],
        ["H2", "W", "Approved", "b", "Level 3"],
    )
    assert [r.value for r in read(read_judgments, content)[0]] == ["Level 2", "Level 3"]


@pytest.mark.parametrize("name", ["mturk-qa-fluency", "mturk-metaphor-novelty"])
def test_real_batches_have_their_expected_counts(shared_data, name):
    folder = shared_data / "judgments" / name
    expected = json.loads((folder / "expected.json").read_text())
    reading = read_judgments(folder / expected["file"])
    values = Counter(record.value for record in reading)
    counts = reading.summary.counts
    for figure in ("assignments", "hits", "workers"):
        assert counts[figure] == expected[figure]
    assert counts["work_seconds"] == expected["sum_work_time_seconds"]
    assert counts["rejected_assignments"] == expected["status"].get("Rejected", 0)
    # The expected values include rejected work, which is counted here straight from the file.
    with (folder / expected["file"]).open(newline="") as file:
        rejected = Counter(
            cell.split()[-1]
            for row in csv.DictReader(file)
            for column, cell in row.items()
            if row["AssignmentStatus"] == "Rejected" and "Novelty" in column and cell
        )
    assert values + rejected == expected["answer_values"]
    assert counts["rejected_judgments"] == rejected.total()


def test_a_field_can_name_the_system_and_padding_is_reported(shared_data):
    path = shared_data / "judgments/mturk-qa-fluency/Batch_3853513_batch_results.csv"
    reading = read_judgments(path, ReadOptions(mapping={"system": "Input.label"}))
    records = list(reading)
    assert (len(records), len({r.item for r in records})) == (1300, 100)
    assert "units of their own: 3" in reading.summary.notes[-1]


def test_label_studio_export(read):
    def annotation(person, rating, **more):
        results = [
            {"from_name": "fluency", "type": "rating", "value": {"rating": rating}},
            {"from_name": "kind", "type": "choices", "value": {"choices": ["simile"]}},
            {
                "from_name": "span",
                "to_name": "text",
                "type": "labels",
                "value": {"start": 0, "end": 2, "labels": ["x"]},
            },
        ]
        return {"completed_by": person, "result": results, "lead_time": 4.5, **more}

    tasks = [
        {
            "id": 12,
            "data": {"text": "A river.", "model": "gpt", "item": "s1"},
            "annotations": [
                annotation(1, 3, created_at="2024-05-01T10:00:00.5Z"),
                annotation({"id": 2, "email": "bo@example.org"}, 4),
                annotation(3, 1, was_cancelled=True),
            ],
        },
        {"id": 13, "data": {"text": "A road.", "model": "gpt", "item": "s2"}, "annotations": []},
    ]
    records, summary = read(read_judgments, json.dumps(tasks), "export.json")
    assert [r[:2] + r[3:6] for r in records] == [
        ("s1", "gpt", "fluency", "1", "3"),
        ("s1", "gpt", "kind", "1", "simile"),
        ("s1", "gpt", "span", "1", '[[0,2,"x"]]'),
        ("s1", "gpt", "fluency", "bo@example.org", "4"),
        ("s1", "gpt", "kind", "bo@example.org", "simile"),
        ("s1", "gpt", "span", "bo@example.org", '[[0,2,"x"]]'),
    ]
    assert (records[0].seconds, records[0].submitted_at.hour, records[0].output) == (
        4.5,
        10,
        "A river.",
    )
    assert summary.notes == ["Skipped annotations, left out: 1 (record 1)."]
