import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from annotation.stats.aggregation import aggregate
from annotation.stats.criteria import Criterion
from annotation.stats.report import build_report
from annotation.stats.study import JUDGMENT_COLUMNS, Study
from annotation.stats.threads import one_blas_thread


def threads(api="blas"):
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == api}


@pytest.fixture(autouse=True)
def two_threads():
    with threadpool_limits(2):
        yield


def test_the_limit_lasts_until_the_last_caller_leaves_and_spares_openmp():
    first, second, openmp = one_blas_thread(), one_blas_thread(), threads("openmp")
    first.__enter__()
    with second:
        first.__exit__(None, None, None)
        assert (threads(), threads("openmp")) == ({1}, openmp)
    assert threads() == {2}


def test_a_failure_lifts_the_limit():
    with pytest.raises(ZeroDivisionError):
        one_blas_thread()(lambda: 1 / 0)()
    assert threads() == {2}


def test_the_library_leaves_a_programs_threads_as_they_were():
    aggregate(np.arange(20) // 2, np.arange(20) % 2, np.arange(20) // 10, "mace")
    assert threads() == {2}


def test_a_report_is_computed_on_one_thread():
    rows = pd.DataFrame([("1", "a", 1, "u1", "quality", "ann", "3")], columns=JUDGMENT_COLUMNS)
    seen = []
    build_report(Study(rows, (Criterion("quality"),)), progress=lambda *_: seen.append(threads()))
    assert (seen, threads()) == ([{1}], {2})
