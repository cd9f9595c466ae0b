import io
import zipfile
from pathlib import Path

import pytest
from django.core.files.base import ContentFile

from generation.modelling.examples import read_examples
from generation.modelling.options import Reference
from generation.runs import resources
from generation.runs.models import Resource
from generation.runs.references import check_reference
from generation.runs.resolving import resolve_reference
from generation.runs.resources import add_resource, delete_resource
from metaphorum.errors import InputError
from metaphorum.projects.models import Project


def opened(name, kind, project, operator=False):
    checked = check_reference(name, kind, project=project, operator=operator)
    return Path(resolve_reference(checked, kind, project=project))


def upload(project, name, content):
    return add_resource(project=project, file=ContentFile(content, name))


def zipped(files):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return stream.getvalue()


@pytest.fixture
def private(tmp_path, settings):
    """A file beside the models directory, with a link to it from inside."""
    settings.MODELS_DIR = tmp_path / "shared"
    (settings.MODELS_DIR / "team" / "t5").mkdir(parents=True)
    (tmp_path / "private.txt").write_text("not for members")
    (settings.MODELS_DIR / "link").symlink_to(tmp_path)
    return tmp_path / "private.txt"


@pytest.mark.parametrize("kind", Reference)
@pytest.mark.parametrize(
    "name",
    [
        "{path}",
        "path:{path}",
        "folder:{path}",
        "../private.txt",
        "folder:../private.txt",
        "folder:link/private.txt",
        "file:own.zip/../../../../../../private.txt",
        "file:own.zip/{path}",
        "file:own.zip\0",
        "x" * 5000,
    ],
    ids=lambda name: name[:40].replace("\0", ""),
)
def test_a_member_cannot_name_a_path(project, private, name, kind):
    upload(project, "own.zip", zipped({"a.txt": "a"}))
    with pytest.raises(InputError):
        opened(name.format(path=private), kind, project)


def test_a_name_that_windows_keeps_for_a_device_is_stored_under_another(project):
    upload(project, "aux.txt", b"be")
    path = opened("aux.txt", Reference.FILE, project)
    assert (path.name, path.read_text()) == ("_aux.txt", "be")


def test_the_operator_can(project, private):
    assert opened(str(private), Reference.FILE, project, operator=True) == private


def test_a_member_can_name_a_shared_folder_or_a_hub_model(project, private, settings):
    folder = settings.MODELS_DIR / "team" / "t5"
    for name in ("team/t5", "folder:team/t5", str(folder)):
        assert opened(name, Reference.MODEL, project) == folder
    assert opened("google/flan-t5-small", Reference.MODEL, project) == Path("google/flan-t5-small")


def test_a_hub_name_never_reaches_a_folder_beside_the_worker(project, tmp_path, monkeypatch):
    (tmp_path / "secret" / "model").mkdir(parents=True)
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="not a Hugging Face name"):
        opened("secret/model", Reference.MODEL, project)


def test_another_projects_things_cannot_be_named(project, checkpoint, outsider):
    upload(project, "norms.csv", b"word,value")
    for name, kind in [
        ("checkpoint:tuned", Reference.MODEL),
        ("study/tuned", Reference.CHECKPOINT),
        ("study/pairs", Reference.DATASET),
        ("norms.csv", Reference.FILE),
    ]:
        assert opened(name, kind, project).exists()
        with pytest.raises(InputError, match="is not"):
            opened(name, kind, Project.objects.get(name="elsewhere"))


def test_an_archive_arrives_as_its_folder_and_nothing_leaves_it(project, settings):
    upload(project, "frames.zip", zipped({"frames/a.xml": "a", "__MACOSX/frames/._a.xml": "x"}))
    assert (opened("frames.zip", Reference.FILE, project) / "a.xml").read_text() == "a"
    assert opened("file:frames.zip/a.xml", Reference.FILE, project).read_text() == "a"
    upload(project, "odd.zip", zipped({"../../out.txt": "x", "in.txt": "y"}))
    folder = opened("odd.zip", Reference.FILE, project)
    assert list(settings.HOME.rglob("out.txt")) == [folder / "out.txt"]


def test_an_archive_keeps_chinese_names_or_says_why_it_cannot(project):
    def unmarked(name):
        """Names that are not marked as UTF-8, as macOS and Windows write them."""
        return zipped({"#" * len(name): "a", "b.txt": "b"}).replace(b"#" * len(name), name)

    upload(project, "mac.zip", unmarked("童话/雨.txt".encode()))
    upload(project, "shell.zip", unmarked("童话\\雨.txt".encode()))
    for name in ("mac.zip", "shell.zip"):
        assert opened(f"{name}/童话/雨.txt", Reference.FILE, project).read_text() == "a"
    with pytest.raises(InputError, match="are not UTF-8"):
        upload(project, "windows.zip", unmarked("童话/雨.txt".encode("gbk")))


def test_an_uploaded_table_serves_as_a_dataset(project):
    upload(project, "训练 集.csv", 'text,label\r\n"秋天, 冬天",1\r\n'.encode("utf-8-sig"))
    (example,) = read_examples([opened("训练_集.csv", Reference.DATASET, project)])
    assert (example.text, example.label) == ("秋天, 冬天", "1")


def test_bad_uploads_leave_nothing(project, settings, monkeypatch):
    monkeypatch.setattr(resources, "MAX_ARCHIVE_FILES", 1)
    first = upload(project, "a.txt", b"one")
    assert upload(project, "a.txt", b"one") == first
    for name, content, message in [
        ("a.txt", b"two", "has another file"),
        ("b.txt", b"", "is empty"),
        ("c.zip", b"text", "not a zip"),
        ("d.zip", zipped({"a": "", "b": ""}), "holds more than"),
    ]:
        with pytest.raises(InputError, match=message):
            upload(project, name, content)
    delete_resource(resource=Resource.objects.get())
    assert list((settings.MEDIA_ROOT / "resources").iterdir()) == []
