import pytest

from tests.paraphrase import toy


@pytest.fixture(scope="session")
def toy_resources(tmp_path_factory):
    """The options of a MetaNet build that keeps whatever its random model picks."""
    from tests.tiny_models import tiny_bert

    folder = tmp_path_factory.mktemp("resources")
    (folder / "metanetdata.ttl").write_text(toy.METANET)
    return {
        "framenet": str(toy.write_framenet(folder / "framenet")),
        "metanet": str(folder / "metanetdata.ttl"),
        "model": tiny_bert(folder / "bert", toy.WORDS),
        "min_probability": 0,
        "precision": "float32",
    }
