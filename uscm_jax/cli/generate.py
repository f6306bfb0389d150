"""The generate command."""

import collections
import contextlib
import dataclasses
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import tyro

from data_pipeline.io.errors import InputError
from uscm_jax.cli.common import ShopRules, WithStylist
from uscm_jax.cli.machine import HostOptions, Hosts
from uscm_jax.cli.outputs import publish
from uscm_jax.generation.options import Options
from uscm_jax.rules.options import Rules

if TYPE_CHECKING:
    from uscm_jax import Look
    from uscm_jax.publishing.night import Night

MOST_USED = 5

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Generate(WithStylist):
    """Grow seeds into whole looks. With --out, the same command resumes a job that was stopped."""

    items: tuple[str, ...] = ()
    """The ids of one seed."""
    seeds: Path | None = None
    """A file with one {"items": [ids]} a line."""
    all: bool = False
    """Make every product a seed. One that is not for sale gets a status and no look."""
    html: Path | None = None
    """Also write a lookbook."""
    title: str = "Lookbook"
    """The lookbook's heading."""
    rules: Literal["wearable", "none"] = "wearable"
    """none is the paper's search: no wearability, and none of the shop's rules."""
    set: tuple[str, ...] = ()
    """Constants of the search, such as search.c_puct=7."""
    options: Annotated[Options, tyro.conf.arg(name="")] = dataclasses.field(default_factory=Options)
    shop_rules: ShopRules = dataclasses.field(default_factory=Rules)
    hosts: HostOptions = dataclasses.field(default_factory=Hosts)

    def execute(self) -> None:
        from data_pipeline.io.lines import Lines

        if (bool(self.items) + bool(self.seeds) + self.all or bool(self.photo)) != 1:
            raise InputError(
                "generate", "the seeds need one source", "give --items, --seeds or --all"
            )
        if self.rules == "none" and self.shop_rules != Rules():
            raise InputError(
                "--rules none", "this turns every rule off", "give no other rule with it"
            )
        lines = Lines.read(self.seeds) if self.seeds else None
        stylist = self.stylist(self.hosts)
        from data_pipeline.catalog.roles import PLACE
        from uscm_jax.core import devices
        from uscm_jax.generation.looks import LookLine
        from uscm_jax.publishing.resuming import resumed
        from uscm_jax.runs.settings import read_settings

        seeds = (
            [[item] for item in stylist.data.catalog.ids]
            if self.all
            else [list(self.items or self.photos)]
        )
        options = vars(self.options) | {
            "rules": "none" if self.rules == "none" else self.shop_rules,
            "for_sale_only": self.all,
            "search": {
                x.removeprefix("search."): y for x, y in read_settings(None, self.set).items()
            },
        }
        where = lines.where if lines else lambda _: "--items"
        job = stylist.generate(lines.field("items") if lines else seeds, where=where, **options)
        is_file = self.out and (self.out.is_file() or not self.out.exists())
        with (
            resumed(job, self.out) if self.out and is_file else contextlib.nullcontext(job) as looks
        ):
            if devices.is_leader():
                publish(_told(looks, job), LookLine, self.out, self.html, self.title, stylist)
            else:
                collections.deque(looks, maxlen=0)
        if job.search.book and not job.search.book.in_catalogue[PLACE["shoes"]]:
            log.info("The catalogue has no shoes, so the looks were not asked for any")


def _told(looks: Iterable["Look"], job: "Night") -> Iterator["Look"]:
    """The same looks, with a progress bar and a summary."""
    from tqdm import tqdm

    statuses, uses = collections.Counter[str](), collections.Counter[str]()
    seeds, catalog = sum(map(len, job.groups)), job.catalog
    for look in tqdm(
        looks, "Generating", seeds * job.options.looks, unit=" looks", disable=None, delay=1
    ):
        statuses[look.status] += 1
        uses.update(look.items[len(look.seed) :])
        yield look
    log.info(
        "%s",
        "; ".join(f"{count} {status}" for status, count in statuses.most_common()) or "No seeds",
    )
    if job.history.published:
        log.info("%d of %d seeds needed a search", len(job.due), seeds)
    if common := [
        f"{item} “{catalog.title(catalog.rows[item])}” ({count})"
        for item, count in uses.most_common(MOST_USED)
        if count > 1
    ]:
        log.info("Most used: %s", ", ".join(common))
