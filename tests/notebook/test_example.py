from pathlib import Path

import nbformat
from nbclient import NotebookClient

EXAMPLE = Path(__file__).parents[2] / "examples" / "first-round.ipynb"


def test_the_example_goes_from_a_frame_to_a_launched_round_and_a_plot(cli, serve, tmp_path):
    address = serve()
    given = {"METAPHORUM_URL": address, "METAPHORUM_TOKEN": cli("token", "create").stdout}
    given |= {"NO_PROXY": "127.0.0.1", "no_proxy": "127.0.0.1", "IPYTHONDIR": str(tmp_path)}
    notebook = nbformat.read(EXAMPLE, as_version=4)
    NotebookClient(notebook, timeout=300, startup_timeout=180).execute(
        env=cli.environment | given, cwd=tmp_path
    )
    nbformat.write(notebook, tmp_path / EXAMPLE.name)

    outputs = [output for cell in notebook.cells for output in cell.get("outputs", ())]
    assert not [output for output in outputs if output.get("name") == "stderr"]
    shown = [output["data"] for output in outputs if "data" in output]
    (report,) = [own["text/html"] for own in shown if "<details" in own.get("text/html", "")]
    assert "Simulated data" in report and "intensifier" in report
    assert "image/png" in shown[-2] and "image/svg+xml" in shown[-1]
