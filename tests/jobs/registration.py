from metaphorum.jobs.kinds import register_job_kind


def register_test_kinds():
    for name in ("count", "refuse", "fan_out"):
        register_job_kind(f"test.{name}", run=f"tests.jobs.kinds:{name}")
    register_job_kind("test.count_on_gpu", queue="gpu", run="tests.jobs.kinds:count")
