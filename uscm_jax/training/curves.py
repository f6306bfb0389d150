"""A run's curves, as a CSV and as TensorBoard events."""

import contextlib
import csv
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

from tensorboardX import SummaryWriter

from uscm_jax.core import devices


@contextlib.contextmanager
def curves_of(folder: Path, done: int) -> Iterator[Callable[[int, Mapping[str, float]], None]]:
    """Yields what notes a step's points. Those from after `done` go, since they are made again."""
    if not devices.is_leader():
        yield lambda *_: None
        return
    with SummaryWriter(str(folder), purge_step=done + 1) as events:
        path = folder / "curves.csv"
        lines = path.read_text("utf-8").split("\n")[1:-1] if path.exists() else []
        with path.open("w", buffering=1, encoding="utf-8") as file:
            table = csv.writer(file, lineterminator="\n")
            table.writerows(
                [("step", "name", "value"), *(x for x in csv.reader(lines) if int(x[0]) <= done)]
            )

            def note(step: int, points: Mapping[str, float]) -> None:
                for name, point in points.items():
                    events.add_scalar(name, point, step)
                    table.writerow((step, name, f"{point:.6g}"))

            yield note
