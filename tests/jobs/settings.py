"""The product's settings for a process that also knows the test job kinds."""

from metaphorum.jobs.kinds import register_periodic
from metaphorum.site.settings import *  # noqa: F403
from tests.jobs.registration import register_test_kinds

register_test_kinds()
register_periodic("test.tick", 1, "builtins:dict")
