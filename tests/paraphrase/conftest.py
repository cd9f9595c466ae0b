import shutil
from pathlib import Path

import pytest
from django.core.files.base import ContentFile

from generation.runs.resources import add_resource
from tests.paraphrase import toy


@pytest.fixture(scope="session")
def toy_resources(tmp_path_factory):
    """The options of a MetaNet build that keeps whatever its random model picks."""
    from tests.tiny_models import tiny_bert

    folder = tmp_path_factory.mktemp("resources")
    (folder / "metanetdata.ttl").write_text(toy.METANET)
    bert = tiny_bert(folder / "bert", toy.WORDS)
    return {
        "framenet": str(toy.write_framenet(folder / "framenet")),
        "metanet": str(folder / "metanetdata.ttl"),
        "model": bert,
        "min_probability": 0,
        "check_meaning": False,
        "precision": "float32",
    }


@pytest.fixture
def uploads(project, toy_resources, tmp_path):
    """The same resources as a user of the pages or the API has them."""
    options = {name: toy_resources[name] for name in ("min_probability", "check_meaning")}
    for name in ("framenet", "metanet", "model"):
        path = Path(toy_resources[name])
        if path.is_dir():
            path = Path(shutil.make_archive(tmp_path / name, "zip", path))
        file = ContentFile(path.read_bytes(), path.name)
        options[name] = add_resource(project=project, file=file).reference
    return options
