import pytest

from metaphorum.studies.starting import start_study
from tests.tiny_models import tiny_t5

STUDY = """
project = "study"
name = "whole"

[[steps]]
do = "import-items"
dataset = "pairs"
file = "pairs.tsv"
columns = "text,reference"

[[steps]]
do = "import-items"
dataset = "test"
file = "test.csv"

[[steps]]
do = "train"
name = "tuned"
generator = "seq2seq"
model = "data:t5"
data = ["pairs"]
prompt = "Say: {text}"
max_steps = 3
batch_size = 2

[[steps]]
do = "generate"
dataset = "test"
system = "ours"
model = "tuned"
max_new_tokens = 3

[[steps]]
do = "score"
dataset = "test"
metrics = ["dist_1", "copied"]
copied.data = ["pairs"]

[[steps]]
do = "round"
name = "ratings"
dataset = "test"
preset = "paraphrase-1-4"
reference_system = "gold"
"""


@pytest.fixture
def folder(tmp_path, settings):
    """A study file with its data and its model."""
    settings.HOME = tmp_path / "home"
    settings.MEDIA_ROOT = settings.HOME / "files"
    folder = tmp_path / "data"
    tiny_t5(folder / "t5")
    (folder / "pairs.tsv").write_text("".join(f"cat {n}\tdog {n}\n" for n in range(6)))
    (folder / "test.csv").write_text("text,reference\nthe cat,a tiger\nthe dog,a wolf\n")
    (folder / "study.toml").write_text(STUDY)
    return folder


@pytest.fixture
def begin(project, folder):
    """Starts the study as the command line would, with `old` replaced by `new` in its file."""

    def run(old="", new="", data=folder):
        assert old in STUDY
        text = STUDY.replace(old, new, 1)
        return start_study(project=project, text=text, data=f"path:{data}", operator=True)

    return run
