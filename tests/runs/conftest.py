import pytest

from metaphorum.tables.records import ItemRecord
from tests.tiny_models import tiny_bert, tiny_gpt2, tiny_t5


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    tiny_t5(folder / "t5")
    tiny_gpt2(folder / "gpt2")
    tiny_bert(folder / "bert", "秋天，。")
    return folder


@pytest.fixture(autouse=True)
def own_folders(settings, models, tmp_path):
    settings.MODELS_DIR = models
    settings.HOME = tmp_path / "home"
    settings.HOME.mkdir()
    settings.MEDIA_ROOT = settings.HOME / "files"


@pytest.fixture
def pairs(make_dataset):
    records = [ItemRecord(str(n), f"cat {n}", f"dog {n % 3}") for n in range(12)]
    return make_dataset(records, name="pairs")


@pytest.fixture
def begin_training(project, pairs):
    from generation.runs.checkpoints import start_training

    def begin(name="tuned", **changes):
        options = {"model": "t5", "data": ["pairs"], "epochs": 2, "batch_size": 4}
        options |= {"prompt": "Say: {text}", "learning_rate": 0.01, **changes}
        return start_training(project=project, generator="seq2seq", name=name, options=options)

    return begin


@pytest.fixture
def checkpoint(begin_training):
    from tests.jobs.inline import run_job

    trained = begin_training()
    run_job(trained.job)
    trained.refresh_from_db()
    return trained
