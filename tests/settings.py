"""The product's settings, with a home folder that lasts for one test run."""

import atexit
import os
import shutil
import tempfile

_home = tempfile.mkdtemp(prefix="metaphorum-test-")
atexit.register(shutil.rmtree, _home, ignore_errors=True)
os.environ["METAPHORUM_HOME"] = _home

from metaphorum.site.settings import *  # noqa: E402, F403
from metaphorum.site.settings import ALLOWED_HOSTS, DATABASES  # noqa: E402

if DATABASES["default"]["ENGINE"].endswith("sqlite3"):
    # A file, as in real use: an in-memory database locks in another way.
    DATABASES["default"]["TEST"] = {"NAME": f"{_home}/test.sqlite3"}
ALLOWED_HOSTS += ["testserver"]
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
