from annotation.judges.models import Judge, Subject, Verdict
from annotation.judges.verdicts import Observation, verdicts_of
from annotation.rounds.comparisons import Vote
from annotation.rounds.models import SampledOutput, Unit


def store(round, subjects, published=True):
    judge = Judge.objects.create(round=round, name="model", published=published)
    for fields, verdicts in subjects:
        subject = Subject.objects.create(judge=judge, **fields)
        for verdict in verdicts:
            Verdict.objects.create(judge=judge, subject=subject, **verdict)


def test_a_verdict_names_the_rounds_unit_only_where_people_have_it(make_round):
    round = make_round(2, ["x"], sample_items=1)
    seen = SampledOutput.objects.get(round=round)
    unseen = "2" if seen.item_key == "1" else "1"
    subjects = [
        (
            {"item_key": item, "entrants": [[item, [["x", 1]], 24]]},
            [
                {"question": "quality", "value": "3"},
                {"question": "quality", "sample": 1, "fault": "unreadable"},
            ],
        )
        for item in (seen.item_key, unseen)
    ]
    store(round, subjects)
    store(round, subjects, published=False)
    assert list(verdicts_of(round)) == [
        Observation(seen.item_key, "x", 1, seen.unit.key, "quality", "model", "3", 0, None, 24),
        Observation(unseen, "x", 1, f"unseen/{unseen}/x", "quality", "model", "3", 0, None, 24),
    ]


def test_a_lineup_gives_a_vote_for_each_order_and_identical_outputs_tie(make_round):
    question = {"name": "better", "type": "preference", "prompt": "Which?"}
    round = make_round(2, {"x": ["a", "same"], "y": ["bb", "same"]}, questions=[question])
    differing = {
        "item_key": "1",
        "is_lineup": True,
        "entrants": [["1", [["x", 1]], 1], ["1", [["y", 1]], 2]],
        "pairs": [["x", "y", 1, 2]],
    }
    alike = differing | {
        "item_key": "2",
        "entrants": [["2", [["x", 1], ["y", 1]], 4]],
        "pairs": [["x", "y", 1, 1]],
    }
    both = [{"question": "better", "value": "2", "shown_order": o} for o in ("1,2", "2,1")]
    store(round, [(differing, both), (alike, [])])
    found = list(verdicts_of(round))
    votes = [v for v in found if isinstance(v, Vote)]
    assert [(v.item, v.winner, v.position_a, v.position_b, v.unpaid) for v in votes] == [
        ("1", "b", 1, 2, False),
        ("1", "b", 2, 1, False),
        *[("2", "tie", None, None, True)] * 2,
    ]
    lineup = Unit.objects.asked(round).get()
    slot_of_y = str(lineup.outputs.index("bb") + 1)
    chosen = [(o.unit, o.value) for o in found if isinstance(o, Observation)]
    assert chosen == [(lineup.key, slot_of_y)] * 2
