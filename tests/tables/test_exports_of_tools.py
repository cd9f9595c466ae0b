import json

import pytest

from metaphorum.errors import AmbiguousError, InputError
from metaphorum.tables import read_items, read_judgments, read_outputs, read_scores


@pytest.fixture
def said(read):
    def answers(content, name="t.csv", **options):
        if not isinstance(content, str):
            content, name = json.dumps(content), "t.json"
        records, _ = read(read_judgments, content, name, **options)
        return [" ".join(filter(None, (r.item, r.system, *r[3:6]))) for r in records]

    return answers


def qualtrics(columns, *responses):
    """Each column is a name, a text and an ID."""
    names, texts, ids = zip(
        ("Status",) * 2 + ("status",), ("ResponseId", "ID", "_recordId"), *columns, strict=True
    )
    ids = ['"{""ImportId"":""' + each + '""}"' for each in ids]
    return "\n".join([*map(",".join, (names, texts, ids)), *responses])


def test_qualtrics_has_more_columns_and_rows_than_answers(said):
    columns = [
        ("Q1", "I consent", "QID1"),
        ("Q2", "What is your age?", "QID2"),
        ("Q3", "Time is a river.", "QID3"),
        ("Q4", "He is at sea.", "QID4"),
        ("Q5_Click Count", "Timing", "QID5_CLICK_COUNT"),
        ("Q6", "Anything else?", "QID6_TEXT"),
        ("arm", "arm", "arm"),
    ]
    content = qualtrics(
        columns, "1,R_0,1,2,1,1,1,,1", "0,R_1,1,2,4,-99,2,Thanks,1", "0,R_2,1,3,5,3,1,,2"
    )
    assert said(content) == ["Q3 label R_1 4", "Q3 label R_2 5", "Q4 label R_2 3"]


def test_a_qualtrics_loop_asks_each_criterion_of_each_item(said):
    columns = [(f"{n}_Q{q}", "Rate it", f"{n}_QID{q}") for n in (1, 2) for q in (7, 8)]
    answers = said(qualtrics(columns, "IP Address,R_1,1,2,3,4"))
    assert answers == ["1 Q7 R_1 1", "2 Q7 R_1 3", "1 Q8 R_1 2", "2 Q8 R_1 4"]


def test_google_forms_repeats_its_questions_and_may_repeat_a_time(said):
    content = "Zeitstempel,Is it witty?,Is it apt?,Is it witty?,Is it apt?\nt,1,2,3,4\nt,1,1,1,5\n"
    assert said(content)[1::3] == [
        "2 Is it witty? t 3",
        "1 Is it witty? t (2) 1",
        "2 Is it apt? t (2) 5",
    ]


def test_a_grid_may_have_its_criteria_either_way(said):
    content = "Timestamp,Rain [wit],Rain [pace],Sun [wit],Sun [pace]\nt,1,2,3,4\n"
    with pytest.raises(AmbiguousError) as refusal:
        said(content)
    assert refusal.value.choices[0].options == {"criterion": ["wit=#2,#4", "pace=#3,#5"]}
    chosen = said(content, criteria={"wit": "#2,#4", "pace": "*pace*"})
    assert chosen == ["1 wit t 1", "2 wit t 3", "1 pace t 2", "2 pace t 4"]


def test_ratings_that_begin_with_a_time_are_no_form(said):
    assert said("timestamp,item,rater,score\n2024-01-01,1,a,3\n") == ["1 label a 3"]


def test_label_studio_leaves_out_what_a_reviewer_rejected(said):
    result = [{"from_name": "wit", "type": "rating", "value": {"rating": 3}}]
    reviews = [
        {"last_action": "rejected"},
        {"reviews": [{"accepted": False}]},
        {"reviews": [{"accepted": False}], "last_action": "updated"},
        {
            "reviews": [
                {"accepted": True, "created_at": "2"},
                {"accepted": False, "created_at": "1"},
            ]
        },
    ]
    annotations = [{"completed_by": n, "result": result} | r for n, r in enumerate(reviews)]
    task = {"id": 9, "data": {"text": "T", "meta": {"by": "gpt"}}, "annotations": annotations}
    assert said([task], mapping={"system": "data.meta.by"}) == ["1 gpt wit 2 3", "1 gpt wit 3 3"]


def test_label_studios_flat_exports_mix_answers_and_data(said):
    def row(who, **answers):
        return {
            "text": "A red sea",
            "genre": "news",
            "id": 1,
            **answers,
            "annotator": who,
            "annotation_id": who,
        }

    span = {"start": 2, "end": 5, "text": "red", "labels": ["x"]}
    rows = [
        row(1, mood="glad", marks=[span], faults={"choices": ["b", "a"]}),
        row(2, mood="glad", faults="a"),
    ]
    assert said(rows) == [
        "1 mood 1 glad",
        '1 marks 1 [[2,5,"x"]]',
        '1 faults 1 ["a","b"]',
        "1 mood 2 glad",
        "1 marks 2 []",
        '1 faults 2 ["a"]',
    ]
    sorted_columns = "annotation_id,annotator,genre,id,mood,text\n1,1,news,1,glad,T\n"
    with pytest.raises(AmbiguousError, match="--criterion mood"):
        said(sorted_columns)
    assert said(sorted_columns, criteria={"mood": ""}) == ["1 mood 1 glad"]


def test_potatos_scales_sliders_and_pages(said):
    content = (
        "user,instance_id,displayed_text,wit:::scale_1,wit:::scale_4,pace:::slider,ok:::Yes\n"
        "a,consent.html,consent,,,,ok:::Yes\na,i1,T,1,,70,\nb,i1,T,,4,35,\n"
    )
    assert said(content) == ["i1 wit a 1", "i1 pace a 70", "i1 wit b 4", "i1 pace b 35"]
    record = {"id": "i1", "displayed_text": "T", "label_annotations": {"wit": {"scale_2": "2"}}}
    assert said([record], annotators={"a": ""}) == ["i1 wit a 2"]


def test_prodigys_binary_answers_and_spans(said):
    task = {"text": "A red sea", "_input_hash": 5, "_task_hash": 6, "_session_id": "a"}
    binary = [
        task | {"label": "IRONY", "answer": "reject"},
        task | {"label": "JOY", "answer": "accept", "_task_hash": 7},
        task | {"label": "JOY", "answer": "ignore", "_session_id": "b"},
    ]
    assert said(binary) == ["1 IRONY a reject", "1 JOY a accept"]
    spans = [{"start": 2, "end": 5, "label": "x"}]
    marked = task | {"_view_id": "ner_manual", "spans": spans, "answer": "accept"}
    assert said([marked]) == ['1 spans a [[2,5,"x"]]']


def test_argillas_flat_records_with_drafts_suggestions_and_rankings(said):
    record = {
        "id": "r",
        "status": "completed",
        "text": "T",
        "wit.responses": [4, 1],
        "wit.responses.users": ["a", "b"],
        "wit.responses.status": ["submitted", "draft"],
        "wit.suggestion": 2,
        "best.responses": [["y", "x"]],
        "best.responses.users": ["a"],
    }
    assert said([record]) == ["r wit a 4", "r best rank of y a 1", "r best rank of x a 2"]


def test_experts_and_crowd_workers_are_not_pooled(said):
    record = {
        "id": "d",
        "model_id": "M",
        "expert_annotations": [{"wit": 2}],
        "turker_annotations": [{"wit": 5}],
    }
    with pytest.raises(AmbiguousError, match="--map value=expert_annotations"):
        said([record])
    assert said([record], mapping={"value": "turker_annotations"}) == ["d M wit annotator 1 5"]


def test_a_list_with_repeats_has_an_answer_for_each_annotator(said):
    answers = said([{"id": 1, "text": "T", "annotator_labels": ["yes", "no", "yes"]}])
    assert [answer.split()[-2:] for answer in answers] == [["1", "yes"], ["2", "no"], ["3", "yes"]]


def test_appraise_keeps_documents_and_whole_documents_apart(said):
    rows = ["0,TGT,eng,deu,10,x,False", "0,TGT,eng,deu,20,y,False", "1,TGT,eng,deu,30,y,True"]
    assert said("".join(f"u,s,{row}\n" for row in rows)) == [
        "x 0 s score u 10",
        "y 0 s score u 20",
        "y 1 s document score u 30",
    ]


def test_wmts_crowd_ratings_without_their_control_rows(said):
    header = "HITId WorkerId Input.src Input.trg Input.item hit sys_id rid type sid score time\n"
    kinds = ("SYSTEM", "BAD_REF", "REF", "REPEAT")
    rows = (f"H W de en ad 1 s 1 {kind} 7 {n} 9\n" for n, kind in enumerate(kinds, 80))
    assert said(header + "".join(rows)) == ["7 s score W 80"]


@pytest.fixture
def outputs(read):
    def listed(*records, **options):
        content = "\n".join(map(json.dumps, records))
        found, _ = read(read_outputs, content, "t.jsonl", **options)
        return [(r.item, r.system, r.text, r.input, r.cut) for r in found]

    return listed


def test_batch_results_without_the_requests_that_failed(outputs):
    chat = {"model": "m", "choices": [{"message": {"content": " Hi"}, "finish_reason": "length"}]}
    parts = [
        {"type": "reasoning"},
        {"type": "message", "content": [{"type": "output_text", "text": "Yo"}]},
    ]
    assert outputs(
        {"id": "x", "custom_id": "b", "response": {"body": chat}},
        {"id": "y", "custom_id": "c", "response": None, "error": {"code": "batch_expired"}},
        {"id": "z", "custom_id": "a", "response": {"body": {"model": "m", "output": parts}}},
    ) == [("b", "m", " Hi", None, True), ("a", "m", "Yo", None, False)]


def test_a_chats_last_turn_is_its_output(outputs):
    turns = [{"role": "user", "content": "Hi"}, {"role": "assistant", "content": "Hello"}]
    found = outputs({"messages": turns}, systems={"s": ""})
    assert found == [("1", "s", "Hello", json.dumps(turns[:1]), False)]


def test_the_harness_writes_each_filter_and_tasks_that_generate_nothing(outputs):
    record = {"doc_id": 0, "doc": {"question": "Q", "answer": "A"}, "resps": [["It is 4."]]}
    both = [record | {"filter": name, "filtered_resps": [name]} for name in ("strict", "loose")]
    with pytest.raises(AmbiguousError, match="--where filter=loose"):
        outputs(*both, systems={"s": ""})
    whole = outputs(both[0], systems={"s": ""}, mapping={"output": "resps"})
    assert whole == [("0", "s", "It is 4.", "Q", False)]
    with pytest.raises(InputError, match="generated no text"):
        outputs(record | {"filtered_resps": [["-1.5", "False"]]}, systems={"s": ""})


def test_an_inspect_log_gives_items_outputs_and_scores(read):
    def sample(epoch, text, grade):
        content = [{"type": "reasoning", "reasoning": "Hm."}, {"type": "text", "text": text}]
        output = {"choices": [{"message": {"content": content}, "stop_reason": "stop"}]}
        return {
            "id": 3,
            "epoch": epoch,
            "input": "Q",
            "target": ["Yes"],
            "output": output,
            "scores": {"match": {"value": grade}},
        }

    log = json.dumps(
        {"eval": {"model": "m"}, "samples": [sample(2, "No", "I"), sample(1, "Yes", "C")]}
    )
    [item], _ = read(read_items, log, "log.json")
    assert (item.key, item.text, item.reference) == ("3", "Q", "Yes")
    assert [(r.system, r.rank, r.text) for r in read(read_outputs, log, "log.json")[0]] == [
        ("m", 2, "No"),
        ("m", 1, "Yes"),
    ]
    assert read(read_scores, log, "log.json")[0] == [
        ("3", "m", 2, "match", 0),
        ("3", "m", 1, "match", 1),
    ]


def test_a_mistyped_cell_in_appraise_makes_no_criterion_and_no_rating(said):
    rows = "".join(f"u,s,{n},TGT,eng,deu,{n}0\n" for n in range(1, 6))
    with pytest.raises(InputError, match=r"Row 6: the languages are “eng-due”.*“eng-deu”"):
        said(rows + "u,s,6,TGT,eng,due,60\n")
    with pytest.raises(InputError, match="Row 6: the kind of row, “BDA”"):
        said(rows + "u,s,6,BDA,eng,deu,60\n")
    assert said(rows + "v,s,6,TGT,eng,ces,60\n")[-1] == "eng-ces 6 s score eng-ces v 60"
    named = {"score eng-deu": "", "score eng-ces": ""}
    assert len(said(rows + "u,s,6,TGT,eng,ces,60\n", criteria=named)) == 6


@pytest.mark.parametrize(
    ("source", "shown"), [("Reddit", "Time is a thief"), ("Die Zeit stiehlt", "Die Zeit stiehlt")]
)
def test_where_a_task_came_from_is_not_its_text(read, source, shown):
    task = {"text": "Time is a thief", "meta": {"source": source}, "_task_hash": 1}
    [record], _ = read(read_judgments, json.dumps([task | {"answer": "accept"}]), "t.json")
    assert record.input == shown


@pytest.mark.parametrize("prompt", ["Why is the sky blue?", "天空为什么是蓝色的呢"])
@pytest.mark.parametrize("reader", [read_outputs, read_judgments])
def test_where_a_prompt_came_from_is_not_the_input(read, reader, prompt):
    content = f"id,source,prompt,system,output,annotator,score\n1,Reddit,{prompt},a,Light.,u,3"
    [record], _ = read(reader, content)
    assert record.input == prompt


@pytest.mark.parametrize("aside", ["How hard was that?", "I enjoyed this survey"])
def test_a_question_after_the_rated_sentences_is_not_taken_for_one(said, aside):
    def form(*headings):
        return f"Timestamp,{','.join(headings)}\n1 May,1,2,3,4\n2 May,2,2,4,5"

    sentences = ["Time is a river.", "He is at sea.", "Her words cut deep."]
    with pytest.raises(AmbiguousError, match=f"unlike the others: .{aside[:8]}"):
        said(form(*sentences, aside))
    assert len(said(form(sentences[0], "Is love a war?", *sentences[1:]))) == 8


def test_a_lone_comment_in_qualtrics_is_no_answer(said):
    columns = [("Q1", "How apt?", "QID1"), ("Q2", "Anything else?", "QID2_TEXT")]
    assert said(qualtrics(columns, "0,R_1,4,Nice study")) == ["Q1 label R_1 4"]
