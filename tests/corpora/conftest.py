import io

import pytest

from metaphorum.corpora.importing.base import Import
from metaphorum.corpora.importing.kinds import IMPORT_KINDS
from metaphorum.tables import open_table
from metaphorum.tables.options import options_from_arguments


@pytest.fixture(autouse=True)
def _own_files(settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"


@pytest.fixture
def bring(project):
    """Imports text, bytes or a path, with options named as in the API."""

    def run(kind, source, name="test", *, file="table.csv", into=project, progress=None, **options):
        source = source.encode() if isinstance(source, str) else source
        source, file = (io.BytesIO(source), file) if isinstance(source, bytes) else (source, None)
        table = open_table(source, options_from_arguments(options), name=file)
        watching = {"progress": progress} if progress else {}
        return IMPORT_KINDS[kind].start(Import(into, name, table, settings=options, **watching))

    return run
