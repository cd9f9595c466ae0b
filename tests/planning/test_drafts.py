import json

import pytest
from django.urls import reverse

from annotation.planning import outlook as outlooks
from annotation.planning.outlook import outlook_of
from annotation.planning.primary import set_primary
from annotation.rounds.amendments import add_system
from annotation.rounds.drafting import edit_draft
from annotation.rounds.launching import sampling, size
from annotation.rounds.lifecycle import launch_round, launch_soon
from annotation.rounds.models import Assignment, Round, Unit
from annotation.rounds.people import create_annotators, seat
from annotation.rounds.simulation import simulate_annotators
from metaphorum.corpora.models import Output, System, TrainingText
from metaphorum.errors import InputError
from metaphorum.tables import ItemRecord
from metaphorum.text import fingerprint

API = "/api/v1/projects/study/"


def found(round, **options):
    findings = outlook_of(round, **options)["findings"]
    return {(f["kind"], *f["systems"]): f["examples"] or f["count"] for f in findings}


def test_each_fault_in_the_outputs_is_found_with_its_items(make_round):
    inputs = ["One.", "Two.", "Three.", "Four.", "Five.", "five"]
    systems = {
        "a": ["A1", " ", "three", "No idea.", "no idea", "A6"],
        "b": ["B1", "B2", "B3", "B4"],
        "twin": ["B1", "B2", "B3", "B4", "Same input.", "Same input."],
    }
    round = make_round(inputs, systems, launch=False, annotators_per_unit=1, rate_copies=False)
    assert found(round) == {
        ("empty", "a"): ("2",),
        ("copied", "a"): ("3",),
        ("duplicated", "a"): ("4", "5"),
        ("missing", "b"): ("5", "6"),
        ("duplicated_items",): ("5", "6"),
        ("identical_systems", "b", "twin"): 4,
        ("unequal_coverage", "a", "b"): 3,
        ("no_agreement",): None,
        ("few_annotators",): 1,
        ("no_primary_comparison",): None,
        ("training_unknown", "a", "b", "twin"): None,
    }


def test_a_sound_draft_has_no_warning(make_round, client_of, manager):
    round = make_round(20, ["a", "b"], launch=False, max_tasks_per_annotator=12)
    assert [finding["severity"] for finding in outlook_of(round)["findings"]] == ["note"]
    assert "nothing that needs fixing" in client_of(manager).get(round.get_absolute_url()).text
    assert found(make_round(3, name="labels", launch=False)) == {}


def findings_of(round, kind):
    round.refresh_from_db()
    return [finding for finding in outlook_of(round)["findings"] if finding["kind"] == kind]


def test_an_output_that_a_limit_cut_is_always_a_warning(make_round):
    round = make_round(30, ["a", "b"], launch=False)
    Output.objects.filter(system__name="b", item__key="7").update(cut=True)
    (finding,) = findings_of(round, "cut")
    assert (finding["severity"], *finding["systems"], *finding["examples"]) == ("warning", "b", "7")


@pytest.mark.parametrize(
    ("a", "b", "telling"),
    [
        ("It 's {} .", "It's not {}.", ["a"]),
        ("It 's {} .", "It’s not {}.", ["a", "b"]),
        ("月 亮 像 {} 。", "月亮像{}只船。", ["a"]),
        ("It 's {} .", "It 's not {} .", []),
        ("It is {}. \n", "It is not {}.", []),
        ("```\nf ( {} ) ;\n```", "def f():\n    return {}", []),
    ],
)
def test_typography_that_gives_a_system_away_is_found(make_round, a, b, telling):
    systems = {name: [text.format(n) for n in range(5)] for name, text in {"a": a, "b": b}.items()}
    round = make_round(5, systems, launch=False)
    assert [finding["systems"][0] for finding in findings_of(round, "typography")] == telling


def test_the_draft_offers_detokenising_and_shows_what_it_changes(
    make_round, client_of, manager, researcher
):
    systems = {"gold": ["Yes , it is .", "No ."], "model": ["Yes, it is.", "Maybe."]}
    round = make_round(["Is it?", "And this?"], systems, launch=False)
    client, page = client_of(manager), round.get_absolute_url()
    remedy = reverse("planning:detokenise", args=["study", round.name])
    assert "Detokenise all texts" in client.get(page).text
    assert remedy not in client_of(researcher).get(page).text

    shown = client.post(remedy, {"detokenise": "on"}, follow=True).text
    assert "Yes , it is ." in shown and "Show texts as written" in shown
    (finding,) = findings_of(round, "detokenised")
    assert {(change["written"], change["shown"]) for change in finding["changes"]} == {
        ("Yes , it is .", "Yes, it is."),
        ("No .", "No."),
    }
    assert findings_of(round, "typography") == []

    client.post(remedy)
    assert findings_of(round, "typography")[0]["remedy"] == {"detokenise": True}
    launch_round(round=round)
    client.post(remedy, {"detokenise": "on"})
    round.refresh_from_db()
    assert not round.protocol.detokenise


def test_different_numbers_are_different_items(make_round):
    round = make_round(["Is -5 even?", "Is 5 even?"], {"a": ["1.5", "15"]}, launch=False)
    assert not {"duplicated", "duplicated_items"} & {kind for kind, *_ in found(round)}


def test_long_texts_are_sampled_for_a_page_and_launched_by_a_job(make_round, manager, monkeypatch):
    for module in (sampling, size):
        monkeypatch.setattr(module, "CHARACTERS_FOR_A_PAGE", 2500)
    round = make_round([f"{n} " * 750 for n in range(9)], ["a", "b"], launch=False)
    assert [outlook_of(round, thorough=t)["items_checked"] for t in (False, True)] == [3, 9]
    planned = size.round_size(round)
    assert (planned.units, planned.estimated) == (18, True)
    assert launch_soon(round=round, user=manager).kind == "rounds.launch"


def test_a_late_system_is_shown_with_the_input_that_the_round_froze(make_round, make_dataset):
    dataset = make_dataset(["if a:\n    b"], {"a": ["One"], "late": ["Two"]})
    round = make_round(dataset=dataset, detokenise=True, launch=False)
    edit_draft(round=round, changes={"systems": ["a"]})
    launch_round(round=round)
    Unit.objects.update(input="if a:\nb")  # As 0.1.0 detokenised it.
    add_system(round=round, system="late", reason="It is ready.")
    assert list(Unit.objects.values_list("input", flat=True)) == ["if a:\nb"] * 2


def test_too_few_outputs_and_too_few_invited(make_round, project):
    round = make_round(3, ["a"], launch=False, outputs_per_item=2)
    seat(round=round, annotator=create_annotators(project=project, count=1)[0])
    assert (
        found(round).items()
        >= {("few_outputs", "a"): ("1", "2", "3"), ("cannot_finish",): 1}.items()
    )


def test_items_in_training_data_are_found(make_round, make_dataset, project, monkeypatch):
    items = [
        ItemRecord("1", "Seen ."),
        ItemRecord("2", "New.", reference="Gold!"),
        ItemRecord("3", "Fresh."),
    ]
    round = make_round(items, ["trained", "imported"], launch=False)
    System.objects.filter(name="trained").update(provenance={"training_data_hash": "h"})
    for data_hash, text in (("h", "seen"), ("h", "gold"), ("other", "fresh")):
        TrainingText.objects.create(
            project=project, data_hash=data_hash, fingerprint=fingerprint(text)
        )
    assert found(round)["trained_on", "trained"] == ("1", "2")
    assert ("training_unknown", "imported") in found(round)

    make_dataset(
        [ItemRecord("x", "Other", reference="FRESH"), ItemRecord("y", "More")], name="train"
    )
    assert found(round, training="train")["trained_on",] == ("3",)
    monkeypatch.setattr(outlooks, "_TRAINING_ITEMS_FOR_A_PAGE", 1)
    with pytest.raises(InputError, match="round check study/pilot --training train"):
        outlook_of(round, training="train")
    assert ("trained_on",) in found(round, training="train", thorough=True)


def test_a_page_checks_a_sample_and_says_so(make_round, monkeypatch, client_of, manager):
    monkeypatch.setattr(outlooks, "ITEMS_FOR_A_PAGE", 4)
    round = make_round(9, ["a", "b"], launch=False)
    assert "a random sample of 4 items" in client_of(manager).get(round.get_absolute_url()).text
    assert outlook_of(round)["power"] == outlook_of(round, thorough=True)["power"]


def test_a_tiny_draft_is_not_planned_for_more_people_than_it_can_occupy(make_round):
    (entry,) = outlook_of(make_round(5, ["a", "b"], launch=False))["power"]
    assert [each["annotators"] for each in entry["smallest"]] == [3, 10]


def test_the_launch_figure_is_the_planners_for_the_drafts_own_design(
    make_round, api_of, researcher
):
    inputs = [f"Input {n}." for n in range(20)]
    systems = {
        "a": [f"A {n}" for n in range(20)],
        "b": [*inputs[:5], "A 5", *(f"B {n}" for n in range(14))],
    }
    round = make_round(inputs, systems, launch=False, preset="paraphrase-1-4")
    api = api_of(researcher)
    plan = api.get(f"{API}plan/?draft=pilot&criterion=similarity").json()
    own, ten, _ = api.get(f"{API}rounds/pilot/check/").json()["power"][1]["smallest"]
    assert own == {"annotators": 5, "difference": plan["design"]["smallest_difference"]}
    assert ten["difference"] < own["difference"]
    assert (plan["options"]["shared"], (1 - plan["options"]["unrated"]) ** 2) == pytest.approx(
        (1 / 15, 0.75)
    )
    assert plan["design"]["tasks"] == api.get(f"{API}rounds/{round.name}/size/").json()["places"]


def test_the_launch_figure_uses_the_latest_pilot_by_people(make_round, api_of, researcher):
    earlier = make_round(12, ["a", "b"], name="earlier")
    simulate_annotators(round=earlier, count=4)
    draft, api = make_round(30, ["a", "b"], launch=False), api_of(researcher)
    (typical,) = outlook_of(draft)["power"]
    assert api.get(f"{API}plan/?pilot=earlier").json()["simulated"] and typical["pilot"] is None

    Round.objects.update(simulated=False)
    Assignment.objects.update(seconds=12)
    (entry,) = outlook_of(draft)["power"]
    plan = api.get(f"{API}plan/?draft=pilot&pilot=earlier").json()
    assert (entry["pilot"], plan["sources"]["seconds_per_task"]) == ("earlier", "pilot")
    assert entry["smallest"][0]["difference"] == plan["design"]["smallest_difference"]
    assert entry["smallest"] != typical["smallest"]


def test_a_pilot_on_a_narrower_scale_is_refused(make_round, api_of, researcher):
    simulate_annotators(round=make_round(12, ["a", "b"], name="earlier"), count=4)
    slider = {"name": "quality", "type": "slider", "prompt": "How good?", "min": 0, "max": 100}
    make_round(30, ["a", "b"], launch=False, questions=[slider])
    refusal = api_of(researcher).get(f"{API}plan/?draft=pilot&pilot=earlier").json()
    assert "on another scale" in refusal["detail"]


def test_primary_comparisons_are_frozen_and_lead_the_report(make_round, manager, api_of):
    round = make_round(12, ["a", "b", "c"], launch=False)
    before = outlook_of(round)["power"][0]["smallest"][0]["difference"]
    for pair, primary in (
        (("a", "b"), True),
        (("a", "c"), True),
        (("c", "a"), True),
        (("b", "a"), False),
    ):
        set_primary(round=round, pair=pair, primary=primary, user=manager)
    assert round.protocol.planned_pairs == [("c", "a")]
    assert outlook_of(round)["power"][0]["smallest"][0]["difference"] < before
    for pair, message in ((("a", "a"), "two different"), (("a", "z"), "two rated systems")):
        with pytest.raises(InputError, match=message):
            set_primary(round=round, pair=pair, primary=True, user=manager)

    launch_round(round=round)
    with pytest.raises(InputError, match="frozen"):
        set_primary(round=round, pair=("a", "b"), primary=True, user=manager)
    simulate_annotators(round=round, count=4)
    api = api_of(manager)
    pairs = api.get(f"{API}rounds/pilot/report/").json()["criteria"]["quality"]["comparisons"]
    (p,) = (pair["p"] for pair in pairs if pair["planned"])
    text = b"".join(api.get(f"{API}rounds/pilot/report/?format=md&only=results")).decode()
    assert "quality: Primary comparison: " in text
    assert f"p = {p:.3f}). The other comparisons are exploratory." in text


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("items=many", "items"),
        ("draft=open", "only a draft"),
        ("pilot=pilot", "is a draft"),
        ("pilot=open", "too small"),
        ("pilot=nothing", "no round"),
        ("draft=pilot&criterion=wit", "no scale named"),
        ("draft=labels", "comparing systems"),
    ],
)
def test_bad_plans_are_explained(make_round, client_of, api_of, researcher, query, message):
    make_round(3, ["a", "b"], launch=False)
    make_round(3, ["a", "b"], name="open")
    make_round(3, name="labels", launch=False)
    assert message in api_of(researcher).get(f"{API}plan/?{query}").json()["detail"]
    page = client_of(researcher).get(f"{reverse('planning:planner', args=['study'])}?{query}")
    assert page.status_code == 400 and message in page.text


def test_from_a_draft_to_its_plan_in_a_browser(make_round, sign_in, manager):
    round = make_round(40, ["a", "b <i>", "c"], launch=False)
    page, errors = sign_in(manager), []
    page.on("console", lambda message: message.type == "error" and errors.append(message.text))
    page.goto(round.get_absolute_url())
    page.get_by_role("button", name="Add").click()
    assert page.get_by_role("button", name="Remove a against b <i>").is_enabled()
    page.get_by_role("link", name="quality").click()
    page.get_by_label("Annotators in all").fill("12")
    page.get_by_role("button", name="Plan", exact=True).click()
    page.wait_for_url("**annotators=12**")
    assert (
        "With 40 items, 12 annotators and 3 ratings" in page.locator(".finding").first.inner_text()
    )
    assert page.locator("img.plot").evaluate("image => image.naturalWidth") > 300
    assert errors == []


def test_the_commands_check_and_plan_a_draft(cli, tmp_path):
    rows = "".join(
        f"{n},Input {n},{s},{'' if (n, s) == (7, 'b') else f'{s} {n}'}\n"
        for n in range(30)
        for s in "ab"
    )
    (tmp_path / "outputs.csv").write_text(f"item,input,system,output\n{rows}")
    (tmp_path / "round.toml").write_text(
        'project="p"\nname="r"\ndataset="d"\npreset="quality-1-5"\n'
    )
    cli("import", "outputs", "p/d", "outputs.csv")
    cli("round", "create", "round.toml")
    shown = cli("round", "check", "p/r", "--strict", ok=False).stdout
    assert "Warning: b gave an empty output for 1 of 30 items" in shown and "Items: 7\n" in shown
    smallest = json.loads(cli("plan", "--draft", "p/r", "--format", "json").stdout)["design"][
        "smallest_difference"
    ]
    assert f"found 80% of the time: {smallest:.2f} with 3 annotators" in shown
    assert "empty output" in cli("round", "launch", "p/r").stderr
