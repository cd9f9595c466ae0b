"""What holds for every command."""

from collections import Counter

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
