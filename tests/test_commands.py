"""What holds for every command."""

import ast
import inspect
import subprocess
import textwrap
from collections import Counter

import pytest
from typer.main import get_command

from metaphorum.cli.main import app


def commands_under(command):
    yield command
    for inner in getattr(command, "commands", {}).values():
        yield from commands_under(inner)


def test_no_command_has_two_options_of_one_name():
    """The later would silently take the earlier's value."""
    flags = Counter(
        (command, flag)
        for command in commands_under(get_command(app))
        for option in command.params
        for flag in option.opts
    )
    assert [(command.name, flag) for (command, flag), count in flags.items() if count > 1] == []


def opening_imports(function):
    """The imports that come before the function's first call, and so before `open_store()`."""
    (definition,) = ast.parse(textwrap.dedent(inspect.getsource(function))).body
    for statement in definition.body:
        if any(isinstance(node, ast.Call) for node in ast.walk(statement)):
            return
        if isinstance(statement, ast.Import | ast.ImportFrom):
            yield ast.unparse(statement)


@pytest.mark.process
def test_no_command_imports_models_before_it_starts_django(cli):
    """Where `cli` runs in the test's process, Django has started already and would hide this."""
    functions = [each.callback for each in commands_under(get_command(app)) if each.callback]
    lines = {line for function in functions for line in opening_imports(function)}
    assert lines
    subprocess.run([cli.python, "-c", "\n".join(sorted(lines))], env=cli.environment, check=True)
