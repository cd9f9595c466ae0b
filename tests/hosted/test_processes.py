"""A worker that is killed, a machine without torch, and a real server."""

import json
import os
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress
from itertools import count
from pathlib import Path

import httpx
import pytest

from tests.hosted.stand_in import error, said
from tests.servers import free_port, wait_until

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
GENERATE = ("generate", "study/test", "--system", "hosted", "--generator", "chat", "--model")


def test_a_killed_worker_repeats_only_the_calls_in_flight(endpoint, cli, start, tmp_path):
    arrivals, answered, hung = count(), [], []

    def unreliable(request):
        number = next(arrivals)
        if number >= 60 and not endpoint.released.is_set():
            hung.append(said(request))
            return endpoint.hang()
        if number in (5, 20, 35):
            return error(429, retry_after="0.1") if number < 35 else error(500)
        answered.append(said(request))
        return f"Re: {said(request)}"

    endpoint.answer = unreliable
    # Importing torch fails here, as on a machine without it.
    (tmp_path / "absent").mkdir()
    (tmp_path / "absent" / "torch.py").write_text("raise ImportError('There is no torch.')")
    paths = [str(tmp_path / "absent"), *filter(None, [cli.environment.get("PYTHONPATH")])]
    cli.environment |= endpoint.environment | {"PYTHONPATH": os.pathsep.join(paths)}
    cli.environment["METAPHORUM_ENDPOINT_LOCAL_CONCURRENCY"] = "4"
    cli.environment["METAPHORUM_HEARTBEAT_TIMEOUT"] = "6"
    (tmp_path / "items.txt").write_text("".join(f"item {n}\n" for n in range(100)))
    cli("import", "items", "study/test", "items.txt")
    worker = start("worker", "--queue", "default")
    job = cli(*GENERATE, "local/m", "--detach").stdout.strip()
    scheduler = start("scheduler")
    wait_until(lambda: len(hung) == 4, 240)
    for process in (worker, scheduler):
        os.killpg(process.pid, signal.SIGKILL)
    endpoint.released.set()
    assert "perhaps billed twice: 4." in cli("job", "wait", job).stderr
    assert Counter(answered) == {f"item {n}": 1 for n in range(100)} and len(hung) == 4
    rows = json.loads(cli("export", "outputs", "study/test", "--format", "json").stdout)
    assert [row["output"] for row in rows] == [f"Re: item {n}" for n in range(100)]


@pytest.fixture
def real_server(tmp_path, monkeypatch):
    port, log = free_port(), tmp_path / "server.log"
    program = Path(sys.executable).with_name("transformers")
    address = ["--host", "127.0.0.1", "--port", str(port)]
    with log.open("wb") as stream:
        process = subprocess.Popen(
            [program, "serve", SMOL, *address, "--device", "cpu", "--dtype", "float32"],
            stdout=stream,
            stderr=stream,
        )

    def answers():
        assert process.poll() is None, log.read_text()
        with suppress(httpx.TransportError):
            return httpx.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

    try:
        wait_until(answers, 600)
        monkeypatch.setenv("METAPHORUM_ENDPOINT_REAL_URL", f"http://127.0.0.1:{port}/v1")
        monkeypatch.setenv("METAPHORUM_ENDPOINT_REAL_PROJECTS", "study")
        yield
    finally:
        process.kill()
        process.wait()


@pytest.mark.long
def test_a_real_server_generates_a_system_and_judges_a_round(
    real_server, make_dataset, make_round, cli, tmp_path
):
    dataset = make_dataset(["What is the capital of France?", "What is the capital of Italy?"])
    cli(*GENERATE, f"real/{SMOL}", "--max-new-tokens", 12)
    rows = json.loads(cli("export", "outputs", "study/test", "--format", "json").stdout)
    assert "Paris" in rows[0]["output"] and "Rome" in rows[1]["output"]
    question = {"name": "quality", "type": "scale", "min": 1, "max": 5, "prompt": "How good is it?"}
    make_round(dataset=dataset, questions=[question], sample_items=1)
    cli(
        "round",
        "judge",
        "study/pilot",
        "--name",
        "smol",
        "--model",
        f"real/{SMOL}",
        "--max-new-tokens",
        24,
    )
    (judge,) = json.loads(cli("round", "judges", "study/pilot", "--format", "json").stdout)
    summary = judge["summary"]
    assert (summary["items"], summary["replies"]) == (2, 2) and summary["input_tokens"] > 400
    faults = cli("export", "verdicts", "study/pilot", "--table", "faults").stdout
    assert (summary["verdicts"], summary["faults"]) == (2, {}), faults
