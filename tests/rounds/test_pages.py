"""A manager's pages, in Chromium."""

from playwright.sync_api import expect

from annotation.protocol.adaptive import Adaptive
from annotation.rounds.models import Round
from annotation.rounds.review import choice_labels


def test_a_manager_drafts_edits_previews_launches_and_invites(make_dataset, manager, sign_in):
    make_dataset(3, ["a", "b"])
    page = sign_in(manager)
    page.goto("/p/study/new-round/")
    page.get_by_role("button", name="Create the draft").click()

    page.get_by_role("link", name="Edit").click()
    added = page.locator("details", has_text="Add a question")
    added.locator("summary").click()
    added.locator("[name$=prompt]").fill("What is wrong?")
    added.locator("[name$=-name]").fill("fault")
    added.locator("[name$=type]").select_option("choice")
    added.locator("[name$=answers]").fill("grammar = Its grammar\nfacts")
    added.locator("[name$=ask_if]").fill("quality = 1, 2")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("main")).to_contain_text("The draft is saved.")

    page.get_by_role("link", name="Preview as an annotator").click()
    page.get_by_role("button", name="Start").click()
    expect(page.get_by_text("What is wrong?")).to_be_hidden()
    page.locator("[name=q_quality][value='2']").check()
    expect(page.get_by_text("What is wrong?")).to_be_visible()
    page.get_by_role("link", name="Leave the preview").click()

    page.get_by_role("button", name="Launch").click()
    page.get_by_role("button", name="Open the round").click()
    page.get_by_role("button", name="Make personal links").click()
    assert page.locator("#links").input_value().count("/w/") == 3
    protocol = Round.objects.get(status="open").protocol
    assert protocol.question("fault").options == ["grammar", "facts"]
    assert protocol.question("fluency").labels["5"] == "Natural and correct"


def test_saving_a_draft_unchanged_changes_no_setting(make_round, manager, sign_in):
    round = make_round(
        2, ["a", "b"], preset="nominal-1-5", launch=False, planned_pairs=[["a", "b"]]
    )
    before, guidelines = round.settings, round.guidelines.get().text
    page = sign_in(manager)
    page.goto(f"{round.get_absolute_url()}edit/")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("main")).to_contain_text("The draft is saved.")
    round.refresh_from_db()
    assert (round.settings, round.guidelines.get().text) == (before, guidelines)


def test_a_manager_settles_a_tie_and_makes_a_training_set(labelled, manager, sign_in):
    round = labelled({"<b>Tied</b>": "ml", "Agreed.": "ll"})
    page = sign_in(manager)
    page.goto(round.get_absolute_url())
    page.get_by_role("link", name="Ties to adjudicate: 1").click()
    expect(page.locator(".judged")).to_have_text("<b>Tied</b>")
    page.get_by_role("button", name="Metaphor (votes: 1)").click()
    expect(page.locator(".empty")).to_contain_text("No tie is waiting")
    assert [label.value for label in choice_labels(round)] == ["metaphor", "literal"]

    page.get_by_role("link", name="Publish").click()
    page.get_by_role("link", name="Export").click()
    page.get_by_text("Make a training dataset").click()
    page.get_by_label("Share for development").fill("0")
    page.get_by_role("button", name="Create the dataset").click()
    expect(page.locator("main")).to_contain_text("Created: pilot-labels.")


def test_editing_a_question_keeps_what_the_form_cannot_spell(make_round, manager, sign_in):
    better = {"name": "better", "type": "choice", "prompt": "Which?", "help": "Read.\nChoose."}
    better |= {"options": ["A>B", "A=B", "no, neither"], "labels": {"A=B": "A tie,\nor nearly"}}
    why = {"name": "why", "type": "text", "prompt": "Why?"}
    why["ask_if"] = {"question": "better", "answers": ["no, neither"]}
    round = make_round(2, questions=[better, why], launch=False)
    first, second = round.settings["questions"]
    page = sign_in(manager)
    page.goto(f"{round.get_absolute_url()}edit/")
    page.get_by_text("Why?").click()
    page.locator("[name$='-1-prompt']").fill("Why not?")
    page.get_by_text("Which?").click()
    answers = page.locator("[name$='-0-answers']")
    shown = answers.input_value()
    answers.fill(shown + "\nB>A\nB>A = Again")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("main")).to_contain_text("Two lines begin with “B>A”.")
    answers.fill(shown + "\nB>A")
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator("main")).to_contain_text("The draft is saved.")
    round.refresh_from_db()
    assert round.settings["questions"] == [
        first | {"options": [*first["options"], "B>A"]},
        second | {"prompt": "Why not?"},
    ]


def test_a_manager_turns_adaptive_labelling_on_and_off(make_round, manager, sign_in):
    round = make_round(4, preset="cmc-labelling", annotators_per_unit=5, launch=False)
    page = sign_in(manager)
    save = page.get_by_role("button", name="Save", exact=True)
    page.goto(f"{round.get_absolute_url()}edit/")
    page.get_by_text("Adaptive labelling").click()
    page.get_by_label("Rule").select_option("majority")
    fewest, share = page.get_by_label("Fewest annotators"), page.get_by_label("Share of units")
    fewest.fill("5")
    share.fill("20")
    save.click()
    expect(page.locator("[aria-invalid]")).to_have_count(2)
    fewest.fill("2")
    share.fill("0.2")
    save.click()
    # Two votes cannot make a majority of five certain.
    expect(page.locator(".facts").first).to_contain_text("3–5")
    round.refresh_from_db()
    assert round.protocol.adaptive == Adaptive(rule="majority", full_count_share=0.2)

    page.get_by_role("link", name="Edit").click()
    page.get_by_label("Rule").select_option("")
    save.click()
    expect(page.locator("main")).to_contain_text("The draft is saved.")
    round.refresh_from_db()
    assert round.protocol.adaptive is None
