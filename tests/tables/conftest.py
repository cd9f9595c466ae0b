import pytest

from metaphorum.tables import ReadOptions


@pytest.fixture
def saved(tmp_path):
    """Writes text or bytes to a file, exactly as given."""

    def save(content, name="table.csv", encoding="utf-8"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode(encoding))
        return path

    return save


@pytest.fixture
def read(saved):
    """The records of some content, and the summary of how it was read."""

    def run(reader, content, name="table.csv", **options):
        reading = reader(saved(content, name), ReadOptions(**options))
        return list(reading), reading.summary

    return run
