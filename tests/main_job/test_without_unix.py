"""The main job in processes that lack what Windows lacks. `make check-systems` checks the types."""

import json
import os
import sqlite3
from pathlib import Path

import httpx

from tests.main_job.scripts import annotate
from tests.servers import wait_until

ROOT = Path(__file__).parents[2]
# Python runs it at the start of every process.
WITHOUT_UNIX = """
import os, select, sys
import billiard.compat  # Celery's; it chooses its Windows branch by the system's name.

for name in ("fcntl", "grp", "pty", "pwd", "resource", "syslog", "termios", "tty"):
    sys.modules[name] = None
del os.fork, os.forkpty, os.killpg, os.setsid, select.epoll, select.poll
"""
# As with a code page of Windows, a text file that is opened without an encoding takes no Chinese.
NOT_UTF_8 = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
BUNDLE = "/api/v1/projects/p/rounds/r/bundle/"
PRESENT = "SELECT name FROM jobs_presence"
OUTPUTS = "item,input,system,output\n1,月亮,甲,像硬币。\n1,月亮,乙,在天上。\n"
ROUND = """
project = "p"
name = "r"
dataset = "d"
preset = "quality-1-5"
annotators_per_unit = 1
guidelines = "请认真读。"
"""


def test_the_main_job_needs_no_fork_and_no_unix_module(cli, serve, tmp_path):
    (start_up := tmp_path / "start-up").mkdir()
    (start_up / "sitecustomize.py").write_text(WITHOUT_UNIX)
    path = os.pathsep.join(map(str, [start_up, ROOT, ROOT / "platform"]))
    cli.environment.update(NOT_UTF_8, PYTHONPATH=path, METAPHORUM_PROCESSES="1")
    (tmp_path / "outputs.csv").write_text(OUTPUTS)
    (tmp_path / "round.toml").write_text(ROUND)

    address = serve()
    database = sqlite3.connect(tmp_path / "home" / "metaphorum.sqlite3")
    present = wait_until(lambda: len(names := set(database.execute(PRESENT))) == 3 and names)
    cli("import", "outputs", "p/d", "outputs.csv")
    cli("round", "create", "round.toml")
    cli("round", "launch", "p/r")
    pages = annotate(cli("round", "invite", "p/r", "--simulated").stdout.strip(), max)
    assert "请认真读。" in pages[0].text
    report = json.loads(cli("export", "report", "p/r", "--format", "json").stdout)
    assert report["criteria"]["quality"]["systems"]["甲"]["mean"] == 5
    assert "甲" in cli("export", "methods", "p/r").stdout
    headers = {"Authorization": f"Bearer {cli('token', 'create').stdout.strip()}"}
    with httpx.Client(base_url=address, headers=headers, trust_env=False, timeout=60) as api:
        api.post(BUNDLE).raise_for_status()
        assert wait_until(lambda: api.get(BUNDLE).content.startswith(b"PK"))
    cli("backup", "backup.zip")
    cli("doctor")

    ran_jobs = set(database.execute("SELECT worker FROM jobs_job WHERE status = 'succeeded'"))
    database.close()
    assert ran_jobs and ran_jobs <= present
    serve.process.terminate()
    assert serve.process.wait(60) == 0
    assert "Traceback" not in serve.process.log.read_text()
