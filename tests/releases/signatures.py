"""The calls that docs/interface.md promises. To record today's: python -m tests.releases.signatures

Record again only for a new name, or for a break whose upgrade step is in CHANGELOG.md.
"""

import inspect
import json
import re
from importlib import import_module
from pathlib import Path

RECORD = Path(__file__).with_suffix(".json")


def public_signatures():
    page = Path("docs/interface.md").read_text()
    named = {
        f"{module}.{name}": getattr(import_module(module), name)
        for module, names in re.findall(r"^\| `([\w.]+)` \| (`.*`) \|$", page, re.M)
        for name in re.findall(r"\w+", names)
    }
    for owner in ("metaphorum.Client", "metaphorum.Report"):
        own = vars(named[owner]).items()
        named |= {f"{owner}.{n}": getattr(f, "fget", f) for n, f in own if not n.startswith("_")}
    return {name: parameters_of(function) for name, function in named.items()}


def parameters_of(function):
    """Each one's name, kind and default; None if it has none."""
    if isinstance(function, type) and issubclass(function, Exception):
        return []
    return [
        [each.name, each.kind.name, None if each.default is each.empty else _shown(each.default)]
        for each in inspect.signature(function).parameters.values()
    ]


def _shown(default):
    """An object is known by its class, whose own fields may grow."""
    is_plain = isinstance(default, str | int | float | tuple | list | None)
    return repr(default) if is_plain else type(default).__name__


def breaks(before, now):
    """The parameters for which a call that was right before would fail or mean something else."""
    places = {name: (place, kind, default) for place, (name, kind, default) in enumerate(now)}
    broken = []
    for place, (name, kind, default) in enumerate(before):
        new_place, new_kind, new_default = places.pop(name, (None, None, None))
        moved = "POSITIONAL" in kind and new_place != place
        narrowed = new_kind not in (kind, "POSITIONAL_OR_KEYWORD")
        if moved or narrowed or default not in (None, new_default):
            broken.append(name)
    needed = (n for n, (_, kind, default) in places.items() if not default and "VAR" not in kind)
    return [*broken, *needed]


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(own)}" for name, own in public_signatures().items())
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
