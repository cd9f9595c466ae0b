"""The tiers of tests, their order, and the option that makes a skipped test a failure.

pyproject.toml describes the markers. Most tests get theirs here, from their fixtures and files.
"""

import pytest

# The fixtures that start other processes or read whole corpora.
SLOW_FIXTURES = {"browser", "postgres_server", "redis_server", "s3_environment", "shared_data"}
# These take many rounds or routes from end to end.
SLOW_FILES = (
    "tests/bundles/test_repeating.py",
    "tests/bundles/test_statements.py",
    "tests/correlations/test_report.py",
    "tests/lineups/test_results.py",
    "tests/main_job/test_as_written.py",
    "tests/questions/test_contract.py",
    "tests/recruiting/test_crashes.py",
    "tests/recruiting/test_fair_pay.py",
    "tests/recruiting/test_restoring.py",
    "tests/reports/test_judges.py",
    "tests/routes/test_api_fuzzing.py",
    "tests/routes/test_walk.py",
    "tests/spans/test_results.py",
)
# Tests of raw SQL, locks, constraints, concurrency, migrations, backups and queries into JSON,
# and the fuzzer, which sends values which only one of the databases would refuse.
DEPEND_ON_THE_DATABASE = (
    "tests/corpora/",
    "tests/engine/",
    "tests/hosted/test_generator.py",
    "tests/jobs/",
    "tests/judges/",
    "tests/nominal/test_mining.py",
    "tests/operations/",
    "tests/paraphrase/test_pairing.py",
    "tests/projects/test_members.py",
    "tests/recruiting/test_crashes.py",
    "tests/recruiting/test_link.py",
    "tests/recruiting/test_restoring.py",
    "tests/recruiting/test_scheduling.py",
    "tests/releases/",
    "tests/reports/test_pages.py",
    "tests/rounds/",
    "tests/routes/test_api_fuzzing.py",
    "tests/runs/test_generation_job.py",
    "tests/runs/test_references.py",
    "tests/scoring/test_job.py",
    "tests/studies/test_running.py",
    "tests/workbench/",
)


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")


def pytest_itemcollected(item):
    fixtures, marked = set(item.fixturenames), item.get_closest_marker
    if fixtures & {"start", "shared_site"}:
        item.add_marker("process")
    if "cli" in fixtures and not marked("process"):
        # A command commits, and its job reports from another thread.
        item.add_marker(pytest.mark.django_db(transaction=True), append=False)
    is_slow = fixtures & SLOW_FIXTURES or item.nodeid.startswith(SLOW_FILES)
    is_property = getattr(item.obj, "is_hypothesis_test", False)
    if is_slow or is_property or marked("process") or marked("long"):
        item.add_marker("slow")
    uses_database = fixtures & {"db", "transactional_db"} or marked("django_db")
    depends_on_it = uses_database and item.nodeid.startswith(DEPEND_ON_THE_DATABASE)
    if marked("postgres") or (depends_on_it and "browser" not in fixtures):
        item.add_marker("database")


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--postgres"):
        config.hook.pytest_deselected(items=[i for i in items if i.get_closest_marker("postgres")])
        items[:] = [item for item in items if not item.get_closest_marker("postgres")]
    if hasattr(config, "workerinput"):
        # Started late, a long test would keep one worker busy while the others have finished.
        items.sort(key=lambda item: not item.get_closest_marker("long"))


def _fail_if_skipped(report, config):
    if report.skipped and config.getoption("--no-skips"):
        report.outcome, report.longrepr = "failed", f"Skipped: {report.longrepr}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport(item):
    return _fail_if_skipped((yield), item.config)


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report(collector):
    return _fail_if_skipped((yield), collector.config)
