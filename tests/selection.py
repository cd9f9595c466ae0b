"""Which tests run and in what order, and the option that makes a skipped test a failure."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="Fail a test that would be skipped.")
    parser.addoption(
        "--database-only",
        action="store_true",
        help="Only tests of this process's database that need no browser.",
    )


def pytest_collection_modifyitems(config, items):
    def is_chosen(item):
        if item.get_closest_marker("postgres"):
            return config.getoption("--postgres")
        return not config.getoption("--database-only") or _tests_the_database(item)

    config.hook.pytest_deselected(items=[item for item in items if not is_chosen(item)])
    items[:] = filter(is_chosen, items)
    if hasattr(config, "workerinput"):
        # Started late, a long test would keep one worker busy while the others have finished.
        items.sort(key=lambda item: not item.get_closest_marker("long"))


def _tests_the_database(item):
    fixtures = set(item.fixturenames)
    uses_it = fixtures & {"db", "transactional_db", "live_server"}
    marked = item.get_closest_marker("django_db")
    return bool(uses_it or marked) and "browser" not in fixtures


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
