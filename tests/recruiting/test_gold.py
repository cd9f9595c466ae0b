import pytest

from annotation.recruiting.screening.section import set_screening
from annotation.rounds.drafting import create_round, edit_draft
from annotation.rounds.models import Round
from annotation.rounds.simulation import simulate_annotators
from metaphorum.errors import InputError
from tests.recruiting.working import GOLD

QUALITY = {"name": "quality", "type": "scale", "prompt": "How good?", "min": 1, "max": 4}


@pytest.fixture
def draft_with(project, make_dataset, tmp_path):
    make_dataset(2, ["free"])

    def draft(content, **screening):
        (tmp_path / "gold.csv").write_bytes(content)
        settings = {"questions": [QUALITY], "screening": {"gold": "gold.csv", **screening}}
        return create_round(
            project=project, name="pilot", dataset="test", settings=settings, folder=tmp_path
        )

    return draft


def gold_of(round, use="gold"):
    return list(round.gold_items.filter(use=use).values_list("input", "output", "answers"))


def test_gold_texts_keep_their_white_space(draft_with):
    round = draft_with(b'input,output,quality\n" A . ","    return x\n",2\n')
    assert gold_of(round) == [(" A . ", "    return x\n", {"quality": "2"})]


def test_a_file_is_read_as_a_spreadsheet_saved_it(draft_with):
    content = "\ufeffInput;Output; Quality ;note\r\nA.;月亮像船;3,5;x\r\nB.;b;2.0;\r\n".encode()
    assert gold_of(draft_with(content)) == [
        ("A.", "月亮像船", {"quality": "3.5"}),
        ("B.", "b", {"quality": "2"}),
    ]


@pytest.mark.parametrize(
    ("content", "screening", "cause"),
    [
        (b"input,output,quality\na,b,5\n", {}, "Row 2: “5” is no answer to quality"),
        (b"input,output,quality\na,b,1\nc,d,\n", {}, "Row 3: it has no gold value"),
        (b"input,output,qualty\na,b,1\n", {}, "no column for “quality”"),
        (b"input,quality\na,1\n", {}, "no column “output”"),
        (b"output,quality\na,1\n", {}, "no column “input”"),
        (b"input,output,quality\n" + b"a,b,1\n" * 1001, {}, "more than 1000"),
        (b"input,output,quality\na,b,1\n", {"min_completed": 8}, "only 1 gold items"),
        (b"input,output,quality\na,b,1\n", {"max_eror": 1}, "max_eror: no such setting"),
        (b"", {"gold": "absent.csv"}, "Cannot read"),
        (b"", {"gold": 7}, "Give gold as"),
        (b"", {"gold": [], "pool": "nobody"}, "no pool 'nobody'"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_gold_names_its_cause_and_creates_nothing(draft_with, content, screening, cause):
    with pytest.raises(InputError, match=cause):
        draft_with(content, **screening)
    assert not Round.objects.exists()


def test_a_member_cannot_name_a_file_on_the_server(make_round, tmp_path):
    (file := tmp_path / "gold.csv").write_text("input,quality\na,1\n")
    with pytest.raises(InputError, match="cannot be read from here"):
        make_round(screening={"gold": str(file)})


def test_gold_outlasts_edits_that_it_fits_and_is_frozen_by_launch(make_round):
    round = make_round(launch=False, screening={"gold": GOLD, "max_error": 2})
    edit_draft(round=round, changes={"seed": 5})
    set_screening(round=round, changes={"min_completed": 9})
    assert len(gold_of(round)) == 10
    assert round.protocol.sections["screening"]["max_error"] == 2
    with pytest.raises(InputError, match="no longer fit"):
        edit_draft(round=round, changes={"questions": [QUALITY | {"max": 3}]})
    set_screening(round=round, changes=None)
    assert gold_of(round) == [] and round.protocol.sections == {}
    with pytest.raises(InputError, match="frozen"):
        set_screening(round=make_round(name="open"), changes={"gold": GOLD})


def test_a_finished_round_gives_its_agreed_units_across_the_scale(make_round):
    def truth(text):
        return 1 if (number := int(text.split()[-1][:-1])) > 8 else number % 4 + 1

    source = make_round(30, name="source")
    wanted = {"gold": {"round": "source", "items": 8}, "hidden_gold": {"round": "source"}}
    with pytest.raises(InputError, match="not finished"):
        make_round(name="early", screening=wanted)
    simulate_annotators(
        round=source, count=3, noise=0, opinion=lambda shown, _: (truth(shown.text) - 1) / 3
    )
    round = make_round(screening=wanted)
    gold, hidden = gold_of(round), gold_of(round, "hidden")
    assert all(answers == {"quality": str(truth(text))} for text, _, answers in gold + hidden)
    assert sorted(answers["quality"] for *_, answers in gold) == list("11223344")
    assert len({text for text, *_ in gold + hidden}) == 18
    with pytest.raises(InputError, match="30 unused units"):
        make_round(name="greedy", screening={"gold": {"round": "source", "items": 31}})
