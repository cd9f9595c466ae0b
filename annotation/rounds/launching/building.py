"""Filling a wave from a plan."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable

from django.db.models import Max

from annotation.protocol.settings import Protocol
from annotation.rounds.launching.designs import Draw, rng_of
from annotation.rounds.launching.documents import add_documents, add_late_versions, is_on_documents
from annotation.rounds.launching.lineups import LineupWriter
from annotation.rounds.launching.ordering import (
    ITEM_GAP,
    TASK_GAP,
    latin_rows,
    ordered_units,
    shuffled_rows,
    start_among_remaining,
)
from annotation.rounds.launching.sampling import PlannedItem, Source
from annotation.rounds.launching.waves import Wave
from annotation.rounds.models import Round, Task, Unit
from metaphorum.corpora.bulk import chunks

Progress = Callable[[int], object]

_ITEMS_PER_STEP = 300


def frontier_of(round: Round) -> int:
    """The position that the most advanced annotator has reached."""
    reached = Task.objects.of(round).filter(taken__gt=0).aggregate(at=Max("position"))
    return int(reached["at"] or 0)


def rng_for(wave: Wave) -> random.Random:
    return rng_of(wave.round.protocol, wave.number)


def add_items(wave: Wave, items: Iterable[PlannedItem], count: int, progress: Progress) -> int:
    """Returns the number of new units with tasks. A later wave's are mixed among those ahead."""
    round, rng = wave.round, rng_for(wave)
    if lineup := round.protocol.lineup:
        writer = LineupWriter(wave, lineup, rng, frontier_of(round))
        if round.protocol.is_labelling:
            return writer.add_plain_items(items, progress)
        draw = Draw(round.protocol, lineup, rng, items_at_launch(round) or count)
        return writer.add_outputs(items, draw, progress)
    if is_on_documents(round):
        return add_documents(wave, items, rng, frontier_of(round), progress)
    rows = latin_rows(round.protocol.rated_systems * round.protocol.outputs_per_item, rng)
    screens = range(len(round.protocol.screens))
    frontier = frontier_of(round)
    done = units = 0
    for chunk in chunks(items, _ITEMS_PER_STEP):
        placed, orders = [], shuffled_rows(rows, len(chunk), rng)
        for done, item in enumerate(chunk, done + 1):  # noqa: B020
            if wave.number == 1:
                start = done * ITEM_GAP
            else:
                start = start_among_remaining(frontier, round.last_position, rng)
            systems = {text: [each.system for each in own] for text, own in item.units.items()}
            texts = ordered_units(systems, orders.pop(), rng)
            placed += [
                (
                    item,
                    text,
                    [start + (screen * len(texts) + slot) * TASK_GAP for screen in screens],
                )
                for slot, text in enumerate(texts)
            ]
        units += _write(wave, chunk, placed, shared=[])
        progress(done)
    return units


def items_at_launch(round: Round) -> int:
    """A budget is spread over these, and later additions are asked about as densely."""
    return Unit.objects.of(round).filter(wave=1).values("item").distinct().count()


def add_system(
    wave: Wave, protocol: Protocol, items: Iterable[PlannedItem], progress: Progress
) -> int:
    """A text that the round has already shares that unit. Others hide among the tasks ahead.

    `protocol` has the late system last among its `systems`.
    """
    round, rng = wave.round, rng_for(wave)
    if lineup := protocol.lineup:
        draw = Draw(protocol, lineup, rng, items_at_launch(round), late=protocol.systems[-1])
        writer = LineupWriter(wave, lineup, rng, frontier_of(round))
        return writer.add_outputs(items, draw, progress, late=True)
    if is_on_documents(round):
        return add_late_versions(wave, protocol, items, rng, frontier_of(round))
    screens = range(len(round.protocol.screens))
    frontier = frontier_of(round)
    done = units = 0
    for chunk in chunks(items, _ITEMS_PER_STEP):
        known: dict[tuple[int, str | None], int] = {}
        ahead: dict[tuple[int, int], list[int]] = defaultdict(list)
        tasks = Task.objects.filter(unit__item__in=[item.id for item in chunk], retired=False)
        for round_id, item_id, unit_id, text, screen, position in tasks.values_list(
            "round_id", "unit__item_id", "unit_id", "unit__output", "screen", "position"
        ).order_by("id"):
            if round_id == round.pk:
                known[item_id, text] = unit_id
                if position > frontier:
                    ahead[item_id, screen].append(position)
        placed, shared = [], []
        for item in chunk:
            for text, sources in item.units.items():
                if (item.id, text) in known:
                    shared += [(known[item.id, text], item.key, source) for source in sources]
                    continue
                elsewhere = start_among_remaining(frontier, round.last_position, rng)
                positions = [_beside(ahead[item.id, s], rng) or elsewhere + s for s in screens]
                placed.append((item, text, positions))
        units += _write(wave, chunk, placed, shared)
        done += len(chunk)
        progress(done)
    return units


def _beside(positions: list[int], rng: random.Random) -> int | None:
    """A random gap before, between or after the given tasks."""
    if not positions:
        return None
    return rng.choice([*(position - 1 for position in positions), max(positions) + 1])


def _write(
    wave: Wave,
    items: list[PlannedItem],
    placed: list[tuple[PlannedItem, str | None, list[int]]],
    shared: list[tuple[int, str, Source]],
) -> int:
    outputs: list[tuple[int | None, str, Source]] = [*shared]
    outputs += [(None, item.key, copy) for item in items for copy in item.unrated_copies]
    tasks = []
    with wave.step():
        unit_ids = wave.add_units([(item, text) for item, text, _ in placed])
        for unit_id, (item, text, positions) in zip(unit_ids, placed, strict=True):
            outputs += [(unit_id, item.key, source) for source in item.units[text]]
            tasks += [(unit_id, screen, position) for screen, position in enumerate(positions)]
        wave.add_outputs(outputs)
        wave.add_tasks(tasks)
    return len(placed)
