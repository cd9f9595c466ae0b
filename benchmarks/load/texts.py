"""The study that every load benchmark runs: three ratings from 1 to 4, five annotators a unit."""

CRITERIA = ("fluency", "similarity", "metaphoricity")
SYSTEMS = ("alder", "birch", "cedar", "rowan")
GOLD_VALUE = "3"
QUOTA = 5

_VERBS = ("crept", "poured", "marched", "drifted")


def source_text(number: int) -> str:
    return f"The evening came slowly over harbour {number}, and the boats went home."


def output_text(number: int, version: int) -> str:
    return f"The evening {_VERBS[version]} over harbour {number}, and the boats went home."


def long_answer(number: int, version: int) -> str:
    """5 kB of Markdown, in which no formula, table or block of code is another answer's too."""
    return "\n".join(_section(number * 100 + version * 10 + part, version) for part in range(4))


def _section(n: int, version: int) -> str:
    return f"""## The tide at harbour {n}

{output_text(n, version)} To say **when** they can leave again, we model the water's height as
$h(t) = {n % 9 + 1} \\sin(\\omega t) + {n}$, and look for the first hour at which it passes the
*draught* of the deepest boat. The [harbour's tables](/tides/{n}) give the phase; `omega` follows
from the lunar day. Wind and air pressure are left out, as they seldom move the answer by an hour.

\\[ t_{{{n}}} = \\frac{{1}}{{\\omega}} \\arcsin\\left(\\frac{{d - {n}}}{{A}}\\right) \\]

1. Read the **draught** of each boat from the register, and add a margin for the swell.
2. Work out the height for each hour of the night, beginning at dusk.
3. Take the first hour at which *every* boat floats, and tell the crews.

```python
def first_hour_{n}(boats, amplitude, mean={n}):
    # The deepest boat decides.
    needed = max(boat.draught for boat in boats) + 0.5
    for hour in range(24):
        if amplitude * math.sin(OMEGA * hour) + mean >= needed:
            return hour
    raise ValueError(f"No tide reaches {{needed}} m")
```

| Boat | Draught | Leaves at |
|:--|--:|--:|
| Tern {n} | 1.8 m | 03:00 |
| Gannet | 2.4 m | 04:00 |
| Fulmar | 3.1 m | 06:00 |
"""
