import gzip
import json

import pytest

from metaphorum.corpora.models import Item
from metaphorum.errors import InputError
from metaphorum.jobs.execution import runnable_for
from metaphorum.studies.files import parse_study, recipes
from metaphorum.studies.marked_pairs import marked_pairs_table
from metaphorum.studies.starting import start_study
from metaphorum.studies.steps import parse_step
from metaphorum.tables import read_items
from tests.jobs.inline import attempt_or_raise


def begin(project, name, shared_data):
    data = f"path:{shared_data / 'metaphor'}"
    return start_study(project=project, text=recipes()[name], data=data, operator=True)


@pytest.mark.parametrize("name", recipes())
def test_a_recipe_ends_in_a_round(name):
    assert [parse_step(step).do for step in parse_study(recipes()[name]).steps][-1] == "round"


@pytest.mark.parametrize("name", recipes())
def test_every_step_of_a_recipe_passes_its_checks(project, shared_data, name):
    assert begin(project, name, shared_data).steps.count() >= 10


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("nominal-paper", {"cmc": 6256, "cmc-dev": 700, "similes": 1250}),
        ("paraphrase-paper", {"test": 249, "stowe": 6225}),
    ],
)
def test_the_published_files_are_imported_whole(project, shared_data, name, counts):
    job = begin(project, name, shared_data).job
    while (ready := runnable_for(job).first()).kind.startswith("studies."):
        attempt_or_raise(ready.pk)
    assert {name: Item.objects.filter(dataset__name=name).count() for name in counts} == counts


def test_marked_pairs_equal_another_conversion_of_them(shared_data):
    folder = shared_data / "metaphor" / "pairs_stowe2021"
    table = marked_pairs_table(folder / "raw/valid.source.gz", folder / "raw/valid.target.gz")
    theirs = map(json.loads, gzip.decompress((folder / "valid.jsonl.gz").read_bytes()).splitlines())
    assert [(row.text, row.reference, *row.fields.values()) for row in read_items(table)] == [
        (row["literal"], row["metaphoric"], row["target_frame"], row["source_frame"])
        for row in theirs
        if "<V>" not in row["literal"]  # The authors' script replaced two words in these.
    ]


def test_marked_pairs_keep_their_line_numbers_past_a_bad_line(tmp_path):
    source, target = tmp_path / "a.source", tmp_path / "a.target"
    source.write_bytes(b"\xef\xbb\xbfno marks\r\nFLUID <EOT> Cash <V> came : ARRIVING <V> in .\r\n")
    target.write_text("none\nCash poured in .\n")
    table = marked_pairs_table(source, target)
    (row,) = read_items(table)
    assert (row.key, row.text, row.reference) == ("2", "Cash came in .", "Cash poured in .")
    assert row.fields == {"target_domain": "ARRIVING", "source_domain": "FLUID"}
    assert "Lines left out for their form: 1." in table.summary.notes
    with pytest.raises(InputError, match="has the marks"):
        marked_pairs_table(target, source)
    target.write_text("Cash poured in .\n")
    with pytest.raises(InputError, match="differ in length"):
        marked_pairs_table(source, target)
