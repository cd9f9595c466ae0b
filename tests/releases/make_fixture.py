"""Run once for each release, and commit the folder that it writes:

pytest tests/releases/make_fixture.py
"""

import pytest
from django.db import connection

from metaphorum import __version__
from tests.releases.fixtures import DUMP, FOLDER, exports_of
from tests.routes.site import build_site


@pytest.mark.django_db(transaction=True)
def test_write_this_releases_fixture(cli, settings, tmp_path):
    settings.MEDIA_ROOT = tmp_path / "files"
    build_site()
    release = FOLDER / __version__
    release.mkdir(exist_ok=True)
    dump = "\n".join(connection.connection.iterdump())
    (release / DUMP).write_text(f"{dump}\n", encoding="utf-8")
    for name, content in exports_of(release, cli).items():
        assert content
        (release / name).write_text(content, encoding="utf-8")
