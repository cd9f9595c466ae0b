"""Uploads, in a browser and through the API."""

import gzip
import io
from datetime import timedelta

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db.models import F
from playwright.sync_api import expect

from annotation.rounds.models import Judgment, SampledOutput
from metaphorum.corpora.importing import uploads
from metaphorum.corpora.models import Dataset, Item, Output, Upload
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job
from metaphorum.tables import write_table
from tests.jobs.inline import run_job

API = "/api/v1/projects/study/datasets/test/"


@pytest.fixture
def upload(project, manager, sign_in):
    def send(kind, name, content):
        page = sign_in(manager)
        page.goto("/p/study/upload/")
        file = {"name": name, "mimeType": "application/octet-stream", "buffer": content}
        page.get_by_label("File").set_input_files(file)
        page.get_by_label(f"{kind}:").check()
        press(page, "Upload and preview")
        return page

    return send


def press(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name, exact=True).click()


def stored_files(settings):
    return [path for path in settings.MEDIA_ROOT.rglob("*") if path.is_file()]


def test_a_chinese_spreadsheet_is_previewed_and_leads_to_a_round(upload, settings):
    content = "测试集\r\n编号,系统,原文,输出\r\n1,甲,月亮很弯。,月亮像一只小船。\r\n"
    page = upload("Outputs", "结果.csv", content.encode("gb18030"))
    expect(page.locator("dl.facts")).to_contain_text("GB18030")
    expect(page.locator("#records tbody")).to_contain_text("月亮像一只小船。")
    assert not Dataset.with_hidden.exists()
    press(page, "Import and set up a round")
    assert page.url.endswith("/new-round/?dataset=outputs")
    assert Output.objects.get().text == "月亮像一只小船。"
    assert not (Upload.objects.exists() or stored_files(settings))


def test_columns_with_unknown_names_are_mapped_by_hand(upload):
    workbook = io.BytesIO()
    rows = [["Prices rose.", "Prices soared.", "Prices boiled."], ["He left.", "He fled.", "NA"]]
    write_table(workbook, ["Vorlage", "GPT", "T5"], rows, "xlsx")
    page = upload("Outputs", "My Outputs.xlsx", workbook.getvalue())
    expect(page.get_by_role("alert")).to_contain_text("no column “output”")
    page.get_by_label("Read Vorlage as").select_option("Input")
    for column in ("GPT", "T5"):
        page.get_by_label(f"Read {column} as").select_option("Outputs of one system")
    page.get_by_label("Name for T5").fill("tuned")
    press(page, "Update the preview")
    expect(page.locator("#records tbody tr")).to_have_count(4)
    press(page, "Import only")
    assert page.url.endswith("/datasets/my-outputs/")
    assert list(Output.objects.values_list("item__text", "system__name", "text")) == [
        *(("Prices rose.", "GPT", "Prices soared."), ("Prices rose.", "tuned", "Prices boiled.")),
        *(("He left.", "GPT", "He fled."), ("He left.", "tuned", "NA")),
    ]


def test_an_option_settles_what_the_preview_refuses(upload):
    page = upload("Judgments", "votes.csv", b"item,rater,score\n1,a,3\n1,b,2\n1,a,4\n")
    expect(page.get_by_role("alert")).to_contain_text("with “Repeated answers”")
    page.get_by_label("Repeated answers").select_option("last")
    press(page, "Import")
    assert page.url.endswith("/rounds/votes/")
    assert sorted(Judgment.objects.values_list("value", flat=True)) == ["2", "4"]


def test_an_mturk_field_can_name_the_system(upload, shared_data):
    path = shared_data / "judgments/mturk-qa-fluency/Batch_3853513_batch_results.csv"
    page = upload("Judgments", path.name, path.read_bytes())
    expect(page.locator("dl.facts")).to_contain_text("MTurk batch results")
    page.get_by_label("Read Input.label as").select_option("System")
    press(page, "Import")
    assert Judgment.objects.count() == 1300
    assert SampledOutput.objects.values("system").distinct().count() > 1


def test_an_mqm_file_is_uploaded_as_spans(upload):
    header = "system\tdoc\tseg_id\trater\tsource\ttarget\tcategory\tseverity\n"
    row = "a\ttalk\t1\tr1\tA bear\tEin <v>Bär</v>\tStyle\tMinor\n"
    page = upload("Judgments", "mqm.tsv", (header + row).encode())
    expect(page.locator("dl.facts")).to_contain_text("MQM ratings")
    press(page, "Import")
    assert Judgment.objects.get().value == '[[4,7,"Style","minor"]]'


def test_a_large_upload_goes_to_a_job(project, manager, client_of, settings, monkeypatch):
    monkeypatch.setattr(uploads, "ROWS_AT_ONCE", 3)
    client, content = client_of(manager), gzip.compress(b"One\nTwo\nThree\nFour\nFive\n")
    form = {"kind": "items", "file": SimpleUploadedFile("lines.txt.gz", content)}
    preview = client.post("/p/study/upload/", form).url
    started = client.post(preview, {"name": "test", "action": "import"})
    assert (started.url, Item.objects.count()) == (Job.objects.get().get_absolute_url(), 0)
    assert run_job(Job.objects.get()).result["url"] == "/p/study/datasets/test/"
    assert (Item.objects.count(), stored_files(settings)) == (5, [])
    assert "no longer kept" in client.get(preview, follow=True).text


def test_a_failed_jobs_page_advises_by_label_and_leads_back_to_the_options(
    project, manager, client_of, monkeypatch
):
    monkeypatch.setattr(uploads, "ROWS_AT_ONCE", 3)
    client, content = client_of(manager), b"id,text\n1,a\n2,b\n3,c\n4,d\n5,e\n6,f\n7,g\n8,\n"
    form = {"kind": "items", "file": SimpleUploadedFile("a.csv", content)}
    preview = client.post("/p/study/upload/", form).url
    client.post(preview, {"name": "test", "action": "import", "key_prefix": "x-"})
    with pytest.raises(InputError, match="--skip-empty"):
        run_job(job := Job.objects.get())
    page = client.get(job.get_absolute_url())
    label = page.context["form"].fields["skip_empty"].label
    assert f"“{label}”" in page.text and "--skip-empty" not in page.text
    form = client.get(page.context["form_url"]).context["form"]
    assert (form["name"].value(), form["key_prefix"].value()) == ("test", "x-")


def test_a_forgotten_upload_is_deleted_after_a_day(project, manager, settings):
    uploads.store_upload(project=project, user=manager, file=SimpleUploadedFile("a.txt", b"One"))
    uploads.purge_uploads()
    assert len(stored_files(settings)) == 1
    Upload.objects.update(created_at=F("created_at") - timedelta(days=1))
    uploads.purge_uploads()
    assert not (Upload.objects.exists() or stored_files(settings))


@pytest.mark.parametrize(
    ("kind", "row"),
    [
        ("outputs", {"system": "s", "input": "In.", "output": "Out.", "reference": "Ref."}),
        ("judgments", {"item": "k", "annotator": "a", "value": "3", "document": "Doc"}),
        (
            "judgments",
            {"item": "k", "system_a": "x", "system_b": "y", "winner": "a", "output_b": "Out."},
        ),
    ],
)
def test_the_preview_shows_every_column_that_has_a_role(kind, row, project, manager, client_of):
    file = SimpleUploadedFile("a.csv", f"{','.join(row)}\n{','.join(row.values())}\n".encode())
    page = client_of(manager).post("/p/study/upload/", {"file": file, "kind": kind}, follow=True)
    assert set(row.values()) <= set(page.context["shown"].preview.rows[0])


def test_the_api_previews_imports_and_exports(project, manager, api_of, settings):
    api, rows = api_of(manager), [{"id": 7, "sentence": "=Prices rose.", "genre": "news"}]
    preview = api.post(f"{API}import/items/", {"rows": rows, "preview": True}).json()
    assert preview["records"] == [{"key": "7", "text": "=Prices rose."}]
    assert api.get(API).status_code == 404
    sent = [api.post(f"{API}import/items/", {"rows": rows}).status_code for _ in range(2)]
    assert sent == [201, 200]
    form = {"file": SimpleUploadedFile("out.txt", b"Prices soared.\n"), "system": "gpt"}
    assert api.post(f"{API}import/outputs/", form, format="multipart").json()["added"] == 1
    assert api.get(f"{API}outputs/?system=gpt").json()["results"] == [
        {"item": "7", "system": "gpt", "rank": 1, "output": "Prices soared."}
        | {"cut": False, "edited": False}
    ]
    assert api.get(f"{API}export/items/").getvalue().endswith(b"7,'=Prices rose.,,,news\n")
    assert not stored_files(settings)


def test_the_api_names_the_cause_of_a_refusal(project, manager, api_of, settings):
    refused = api_of(manager).post(f"{API}import/items/", {"rows": [{"wort": "Haus"}]})
    assert (refused.status_code, stored_files(settings)) == (400, [])
    assert "no column “text”" in refused.json()["detail"]


def test_the_dataset_page_finds_items_and_costs_the_same_at_any_size(
    make_dataset, manager, client_of, django_assert_max_num_queries
):
    client = client_of(manager)
    for size in (2, 60):
        make_dataset(size, ["a", "b"], name=f"of-{size}")
        with django_assert_max_num_queries(20):
            assert client.get(f"/p/study/datasets/of-{size}/").status_code == 200
    found = client.get("/p/study/datasets/of-60/?q=number 59").text
    assert ("Version 2 of sentence 59." in found, "number 58" in found) == (True, False)


def test_the_readers_messages_follow_the_users_language(project, manager, client_of):
    client, file = client_of(manager), SimpleUploadedFile("a.csv", b"item,text\n1,One\n1,Two\n")
    preview = client.post("/p/study/upload/", {"kind": "items", "file": file}).url
    page = client.get(preview, headers={"Accept-Language": "zh-hans"}).text
    assert "第 3 行：编号“1”也出现在第 2 行" in page
    assert "Row 3: the key “1” is also in row 2" in client.get(preview).text


def test_a_file_with_several_readings_offers_them(upload):
    page = upload("Judgments", "matrix.csv", b"u1,u2,u3\n1,2,3\n1,2,4\n")
    expect(page.locator("#readings button")).to_have_count(3)
    press(page, "Each row is an annotator, and each column an item")
    expect(page.get_by_label("Rows of a matrix")).to_have_value("annotators")
    expect(page.locator("#records tbody tr").first).to_contain_text("u1")
    press(page, "Import")
    assert page.url.endswith("/rounds/matrix/")
