"""The command and the groups that several modules add to."""

import typer

app = typer.Typer(
    help="Human evaluation of generated text, from outputs to a result that holds up.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)


def group(name: str, help: str) -> typer.Typer:
    commands = typer.Typer(help=help, no_args_is_help=True)
    app.add_typer(commands, name=name)
    return commands


import_app = group("import", "Read items, outputs, scores or judgments from a file.")
export_app = group("export", "Write judgments, labels, reports and data.")
round_app = group("round", "Create, launch and manage rounds.")
