import json

import pytest

ROUNDS = "/api/v1/projects/study/rounds/"


@pytest.fixture
def api(api_of, manager, project):
    return api_of(manager)


def worker(api, link):
    return type(api)(headers={"Authorization": f"Bearer {link['url'].split('/')[-2]}"})


def downloaded(response):
    return json.loads(b"".join(response.streaming_content))


def test_a_round_runs_from_draft_to_labels(api, make_dataset):
    make_dataset(["One.", "Two."])
    draft = {"name": "r", "dataset": "test", "settings": {"preset": "cmc-labelling"}}
    assert api.post(ROUNDS, draft).status_code == 201
    api.patch(f"{ROUNDS}r/", {"settings": {"annotators_per_unit": 1}})
    assert api.get(f"{ROUNDS}r/size/").json()["places"] == 2
    assert api.post(f"{ROUNDS}r/launch/").json()["status"] == "open"
    (link,) = api.post(f"{ROUNDS}r/annotators/", {"count": 1, "simulated": True}).json()["links"]

    annotator = worker(api, link)
    assert annotator.get("/api/v1/work/guidelines/").json()["version"] == 1
    state = annotator.get("/api/v1/work/task/").json()
    while task := state["task"]:
        answer = {"submission": task["submission"], "answers": {"metaphor": "literal"}}
        state = annotator.post("/api/v1/work/answers/", answer, format="json").json()
    assert state["idle"] == "finished"
    last = annotator.get("/api/v1/work/answers/").json()["results"][0]
    correction = {"submission": last["submission"], "answers": {"metaphor": "metaphor"}}
    annotator.post("/api/v1/work/answers/", correction, format="json")

    assert api.post(f"{ROUNDS}r/close/").json()["status"] == "closed"
    assert api.get(f"{ROUNDS}r/status/").json()["complete_units"] == 2
    labels = {row["text"]: row["label"] for row in downloaded(api.get(f"{ROUNDS}r/labels/"))}
    assert labels.pop(last["text"]) == "metaphor"
    assert list(labels.values()) == ["literal"]
    assert len(downloaded(api.get(f"{ROUNDS}r/judgments/?all=true"))) == 3
    made = api.post(f"{ROUNDS}r/training-sets/", {"name": "train"}).json()
    assert made == {"train": {"metaphor": 1, "literal": 1}}


def test_amendments_and_exclusions_are_logged(api, labelled):
    labelled({"One.": "ml"})
    change = {"amend": "guidelines", "text": "New.", "reason": "Clearer."}
    assert api.post(f"{ROUNDS}pilot/amendments/", change).status_code == 201
    assert api.get(f"{ROUNDS}pilot/guidelines/").json()["results"][-1]["text"] == "New."
    api.post(f"{ROUNDS}pilot/annotators/simulated-001/exclude/", {"reason": "Guessed."})
    roster = api.get(f"{ROUNDS}pilot/annotators/").json()["results"]
    assert [entry["exclusion_reason"] for entry in roster] == ["Guessed.", None]
    assert downloaded(api.get(f"{ROUNDS}pilot/labels/"))[0]["label"] == "literal"


def test_bad_settings_are_answered_with_their_cause(api, make_dataset):
    make_dataset()
    response = api.post(ROUNDS, {"name": "r", "dataset": "test", "settings": {"questions": []}})
    assert response.status_code == 400
    assert "questions" in response.text


def test_only_a_download_from_the_pages_has_a_byte_order_mark(api, labelled, client_of, manager):
    round = labelled({"One.": "mm"})
    assert api.get(f"{ROUNDS}pilot/judgments/?format=csv").getvalue().startswith(b"item,")
    from_page = client_of(manager).get(f"{round.get_absolute_url()}export/judgments/")
    assert from_page.getvalue().startswith("\ufeffitem,".encode())
