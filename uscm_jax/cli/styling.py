"""The commands that apply a run to a catalogue."""

import collections
import contextlib
import dataclasses
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import tyro

from data_pipeline.errors import InputError
from uscm_jax.cli.machine import Dtype, HostOptions, Hosts

if TYPE_CHECKING:
    from uscm_jax import Look, Stylist

File = Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="FILE")]

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class WithStylist:
    run: Path
    """A trained run."""
    data: Path
    """A prepared folder that has the features of the run's encoder."""
    _: dataclasses.KW_ONLY
    out: Path | None = None
    """The file to write; standard output when absent."""
    dtype: Dtype = "float32"
    """Of the model's matrix products."""

    def stylist(self, hosts: Hosts | None = None) -> "Stylist":
        self._check_outputs()
        (hosts or Hosts()).start_jax()
        from uscm_jax import Stylist

        return Stylist.load(self.run, self.data, self.dtype)

    def publish(
        self, results: Iterable[Any], html: Path | None, title: str, stylist: "Stylist"
    ) -> None:
        """Writes each result's line, and a page of the first ones if that is asked for."""
        from data_pipeline.files import replacing
        from data_pipeline.lines import writing
        from uscm_jax import lookbook

        shown, total = [], 0
        with replacing(html) if html else contextlib.nullcontext() as page:
            with writing(self.out) as write:
                for total, result in enumerate(results, 1):
                    write(result.to_json())
                    if page and total <= lookbook.MOST_CARDS:
                        shown.append(result)
            if page:
                lookbook.write(page, title, shown, total, stylist.catalog)

    def _check_outputs(self) -> None:
        """No result may replace an input, another result, or a part of the run or the data."""
        paths = {
            name: path.resolve() for name, path in vars(self).items() if isinstance(path, Path)
        }
        for name in {"out", "html"} & set(paths):
            for other, path in paths.items():
                is_part = path in paths[name].parents and paths[name].suffix not in (
                    ".jsonl",
                    ".html",
                )
                if other != name and (path == paths[name] or (is_part and paths[name].exists())):
                    problem = f"--{name} would overwrite what is given as {other}"
                    raise InputError(getattr(self, name), problem, "choose another name")


@dataclass(frozen=True)
class Generate(WithStylist):
    """Grow seeds into whole looks."""

    items: tuple[str, ...] = ()
    """The ids of one seed."""
    seeds: Path | None = None
    """A file with one {"items": [ids]} a line."""
    all: bool = False
    """Make every catalogue item a seed."""
    html: Path | None = None
    """Also write a lookbook."""
    title: str = "Lookbook"
    """The lookbook's heading."""
    simulations: int | None = None
    """The search's budget for each added item; the run's own when absent."""
    looks: int = 1
    """Up to this many different looks for each seed."""
    rules: Literal["wearable", "none"] = "wearable"
    """none is the paper's search, which may leave a look unwearable."""
    max_items: int = 6
    """The largest look."""
    random_seed: int = 0
    """Changes the sampled looks of --looks."""
    hosts: HostOptions = dataclasses.field(default_factory=Hosts)

    def execute(self) -> None:
        from data_pipeline.lines import Lines

        if bool(self.items) + bool(self.seeds) + self.all != 1:
            raise InputError(
                "generate", "the seeds need one source", "give --items, --seeds or --all"
            )
        lines = Lines.read(self.seeds) if self.seeds else None
        stylist = self.stylist(self.hosts)

        from tqdm import tqdm

        from uscm_jax import devices

        seeds = [[item] for item in stylist.catalog.ids] if self.all else [list(self.items)]
        seeds = lines.field("items") if lines else seeds
        names = ("simulations", "looks", "rules", "max_items", "random_seed")
        where = lines.where if lines else lambda _: "--items"
        looks = stylist.generate(
            seeds, where=where, **{name: getattr(self, name) for name in names}
        )
        if not devices.is_leader():
            collections.deque(looks, maxlen=0)
            return

        statuses = collections.Counter[str]()

        def counted() -> Iterator["Look"]:
            total = len(seeds) * self.looks
            for look in tqdm(looks, "Generating", total, unit=" looks", disable=None, delay=1):
                statuses[look.status] += 1
                yield look

        self.publish(counted(), self.html, self.title, stylist)
        log.info("%s", "; ".join(f"{count} {status}" for status, count in statuses.most_common()))
        if self.rules != "none" and not stylist.wearability.asks_for_shoes:
            log.info("The catalogue has no shoes, so the looks were not asked for any")


@dataclass(frozen=True)
class Score(WithStylist):
    """Say how well each outfit's items go together."""

    file: File
    """One {"items": [ids]} a line."""

    def execute(self) -> None:
        from data_pipeline.lines import Lines, writing

        lines = Lines.read(self.file)
        scores = self.stylist().score(lines.field("items"), where=lines.where)
        with writing(self.out) as write:
            for items, score in zip(lines.field("items"), scores, strict=True):
                write({"items": items, "score": round(score, 6)})


@dataclass(frozen=True)
class Suggest(WithStylist):
    """Rank the items that could join each outfit."""

    file: File
    """One {"items": [ids]} a line, optionally with "choices" (ids) or "category"."""
    top: int = 10
    """How many suggestions each outfit gets."""

    def execute(self) -> None:
        from data_pipeline.lines import Lines, writing

        lines = Lines.read(self.file)
        found = self.stylist().suggest(
            lines.field("items"),
            top=self.top,
            choices=lines.field("choices"),
            categories=lines.field("category"),
            where=lines.where,
        )
        with writing(self.out) as write:
            for items, suggestions in zip(lines.field("items"), found, strict=True):
                write({"items": items, "suggestions": suggestions})
