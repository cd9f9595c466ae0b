"""Apps that keep personal data about annotators say here how to remove it."""

ERASERS: list[str] = []


def register_eraser(run: str) -> None:
    """`run` is "module:function". It gets `annotator=` inside the erasure's transaction."""
    if run not in ERASERS:
        ERASERS.append(run)
