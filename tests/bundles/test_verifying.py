import io
import json
import re
import subprocess
import sys
import zipfile
from itertools import product

import pytest
from django.urls import reverse

from annotation.bundles.archive import read_archive, write_archive
from annotation.bundles.redaction import Redactor
from annotation.bundles.verifying import describe_corrected, verify_bundle
from annotation.reports.loading import study_of_round
from annotation.rounds.amendments import revise_guidelines
from annotation.rounds.exclusions import exclude_annotator, reinstate_annotator
from annotation.rounds.models import Annotator, AnnotatorIdentity, Judgment, Unit
from annotation.rounds.people import invite
from annotation.stats.options import ReportOptions
from annotation.stats.report import build_report
from metaphorum.errors import InputError
from metaphorum.jobs.models import Job

WITHOUT_TORCH_OR_DATABASE = """
import sys

class Absent:
    def find_spec(name, *_):
        if name in ("torch", "transformers", "sqlite3", "psycopg"):
            raise ModuleNotFoundError(name)

sys.meta_path.insert(0, Absent)
from metaphorum.cli.main import main
main()
"""


def zipped(files):
    with zipfile.ZipFile(stream := io.BytesIO(), "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream


def with_one_judgment_edited(files):
    edited, count = re.subn(
        rb"(,quality,simulated-002,)[234]", rb"\g<1>1", files["judgments.csv"], count=1
    )
    assert count == 1
    return files | {"judgments.csv": edited}


def test_a_bundle_holds_the_round_s_own_report_and_is_always_the_same(study, bundle_of):
    stream = bundle_of(study, comments=True, by=["genre"])
    expected = build_report(study_of_round(study), ReportOptions(by=["genre"]))
    verified = verify_bundle(stream)
    assert verified.report == json.loads(json.dumps(expected))
    assert verified.report["criteria"]["quality"]["correlations"]["length"]["n"] > 10
    assert verified.figures > 300
    assert bundle_of(study, comments=True, by=["genre"]).getvalue() == stream.getvalue()


def test_a_round_with_no_judgment_yet_can_be_deposited(make_round, bundle_of):
    report = verify_bundle(bundle_of(make_round(preset="cmc-labelling"))).report
    assert report["criteria"]["metaphor"]["judgments"] == 0


@pytest.mark.process
def test_the_command_needs_neither_torch_nor_a_database(study, bundle_of, unzip, cli, tmp_path):
    def verify(stream):
        (tmp_path / "study.zip").write_bytes(stream.getvalue())
        command = [sys.executable, "-c", WITHOUT_TORCH_OR_DATABASE, "verify", "study.zip"]
        return subprocess.run(
            command, cwd=tmp_path, env=cli.environment, capture_output=True, text=True
        )

    stream = bundle_of(study)
    assert verify(stream).stdout.startswith("Verified study/pilot (simulated data)")
    refused = verify(zipped(with_one_judgment_edited(unzip(stream))))
    assert refused.returncode == 1
    assert "judgments.csv was changed" in refused.stderr
    assert not (tmp_path / "home").exists()


def test_any_change_is_found(study, bundle_of, unzip):
    stream = bundle_of(study)
    files = unzip(stream)
    for name in files.keys() - {"manifest.json"}:
        with pytest.raises(InputError, match=f"{name} was changed"):
            verify_bundle(zipped(files | {name: files[name] + b" "}))
        with pytest.raises(InputError, match=f"{name} is missing"):
            verify_bundle(zipped({other: files[other] for other in files if other != name}))
    with pytest.raises(InputError, match="extra was added"):
        verify_bundle(zipped(files | {"extra": b""}))
    with pytest.raises(InputError, match="zip file"):
        verify_bundle(io.BytesIO(stream.getvalue()[:-100]))

    del files["manifest.json"]
    write_archive(rehashed := io.BytesIO(), with_one_judgment_edited(files))
    with pytest.raises(InputError, match=r"does not follow.*criteria\.quality"):
        verify_bundle(rehashed)
    write_archive(rehashed := io.BytesIO(), files | {"guidelines/001.md": b"Be harsh."})
    with pytest.raises(InputError, match="another bundle"):
        verify_bundle(rehashed, fingerprint=verify_bundle(stream).bundle.fingerprint)


def test_only_an_earlier_release_s_corrected_figures_may_differ(study, bundle_of, unzip):
    files = unzip(bundle_of(study))
    del files["manifest.json"]
    report = json.loads(files["report.json"])
    name, system = next(iter(report["criteria"]["quality"]["systems"].items()))
    low, high = system["ci"]

    def verify():
        write_archive(stream := io.BytesIO(), files | {"report.json": json.dumps(report).encode()})
        return verify_bundle(stream)

    figures = verify().figures
    middle = round(system["mean"], 2)
    system["ci"] = [middle, middle]
    with pytest.raises(InputError, match=r"in 1 places.*ci is stated as"):
        verify()
    del report["revision"]
    earlier = verify()
    assert earlier.figures == figures - 2
    assert describe_corrected(earlier).endswith(
        f"report.criteria.quality.systems.{name}.ci: stated [{middle:g}, {middle:g}], "
        f"now [{low:.4g}, {high:.4g}]"
    )
    # No correction changes a mean or narrows an interval, and Holm's p changes only with a p.
    system["mean"] += 0.01
    system["ci"] = [low - 1, high]
    report["criteria"]["quality"]["comparisons"][0]["p_holm"] /= 2
    with pytest.raises(InputError, match=r"in 3 places.*mean is stated as"):
        verify()


@pytest.mark.parametrize("method", ["majority", "mace"])
def test_an_earlier_release_s_labels_may_differ_only_if_a_model_made_them(
    study, bundle_of, unzip, method
):
    files = unzip(bundle_of(study, aggregation=method))
    del files["manifest.json"]
    report = json.loads(files["report.json"])
    del report["revision"]
    report["criteria"]["quality"]["labels"]["ties"] += 1
    write_archive(stream := io.BytesIO(), files | {"report.json": json.dumps(report).encode()})
    if method == "majority":
        with pytest.raises(InputError, match=r"in 1 places.*ties is stated as"):
            verify_bundle(stream)
    else:
        assert "labels.ties" in describe_corrected(verify_bundle(stream))


def test_damage_to_any_byte_of_the_zip_is_harmless_or_explained():
    files = {"protocol.json": b"{}" * 50}
    write_archive(stream := io.BytesIO(), files)
    whole, refused = stream.getvalue(), 0
    for place, byte in product(range(len(whole)), (0, 12, 14, 255)):
        damaged = io.BytesIO(whole[:place] + bytes([byte]) + whole[place + 1 :])
        try:
            assert read_archive(damaged).files == files
        except InputError:
            refused += 1
    assert refused > len(whole)


def test_it_holds_no_marketplace_id_address_or_token(study, bundle_of, unzip):
    worker, hit, address = "A2XK9Q7WMZ41PL", "3QX22DUVOOHQXLKNLXP4EYH6RZBVM7", "li@example.org"
    annotator = Annotator.objects.get(pseudonym="simulated-001")
    AnnotatorIdentity.objects.create(
        project=study.project, annotator=annotator, source="mturk", external_id=worker
    )
    (link,) = invite(round=study, count=1).values()
    typed = f"我是{worker}，{hit}-1, w_{worker}, /home/li/t5. Write to {address} about {link}"
    Judgment.objects.filter(question="comment").update(value=typed)
    study.exclusions.update(reason=typed)
    revise_guidelines(round=study, text=typed, reason=typed)

    stream = bundle_of(study, comments=True)
    everything = b"".join(unzip(stream).values()).decode()
    assert "我是[simulated-001]" in everything
    for secret in (worker, hit, address, "/home/li", link.split("/")[-2]):
        assert secret not in everything
    assert verify_bundle(stream).report["exclusions"][0]["annotator"] == "simulated-001"


def test_comments_on_people_are_left_out_unless_asked_for(study, bundle_of, unzip):
    typed = "Li Wei was drunk"
    Judgment.objects.filter(question="comment").update(value=typed)
    exclude_annotator(round=study, pseudonym="simulated-002", reason=typed)
    reinstate_annotator(round=study, pseudonym="simulated-002", reason=typed)
    study.exclusions.update(reason=typed)
    study.overrides.create(unit=Unit.objects.first(), question="quality", value="1", reason=typed)

    plain, full = bundle_of(study), bundle_of(study, comments=True)
    holding = [{n for n, c in unzip(s).items() if typed.encode() in c} for s in (plain, full)]
    assert holding[0] == set()
    assert holding[1] >= {"judgments.csv", "study.json", "overrides.csv", "report.json"}
    without, whole = (verify_bundle(stream).report for stream in (plain, full))
    assert without["criteria"]["quality"] == whole["criteria"]["quality"]
    assert [each["detail"] for each in without["amendments"]] == ["simulated-002"]


def test_comments_can_be_asked_for_on_the_page_and_in_the_api(study, manager, client_of, api_of):
    page, address = client_of(manager), f"/api/v1/projects/study/rounds/{study.name}/bundle/"
    publish = reverse("bundles:publish", args=["study", study.name])
    for request, comments in [
        (lambda: page.post(publish, {"comments": "on"}), True),
        (lambda: page.post(publish), False),
        (lambda: api_of(manager).post(address, {"comments": True}), True),
        (lambda: api_of(manager).post(address), False),
    ]:
        request()
        assert Job.objects.filter(kind="bundles.export").latest("created_at").params == {
            "round": study.pk,
            "comments": comments,
        }


def test_redaction_keeps_ordinary_words_and_tells_addresses_apart():
    redact = Redactor({"expert": "A001", "202401": "A002"})
    assert redact("An expert in 202401, at t5@3.1") == "An expert in 202401, at t5@3.1"
    assert redact(["a@x.org", "b@x.org", "a@x.org"]) == [
        "[address 1]",
        "[address 2]",
        "[address 1]",
    ]
