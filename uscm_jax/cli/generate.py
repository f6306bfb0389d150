"""The generate command."""

import collections
import contextlib
import dataclasses
import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from data_pipeline.io.errors import InputError
from uscm_jax.cli.common import ShopRules, WithStylist
from uscm_jax.cli.machine import HostOptions, Hosts
from uscm_jax.cli.outputs import publish
from uscm_jax.generation.options import TEMPERATURE
from uscm_jax.rules.options import Rules
from uscm_jax.rules.status import Status

if TYPE_CHECKING:
    from uscm_jax import Look
    from uscm_jax.generation.job import Job

OPTIONS = (
    "simulations",
    "looks",
    "max_items",
    "prompt",
    "random_seed",
    "shard",
    "shards",
    "previous",
    "verdicts",
    "refresh",
    "temperature",
)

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
    previous: Path | None = None
    """Last night's looks, which stay while they meet the rules. It may be --out, and be missing."""
    verdicts: Path | None = None
    """A file of approved looks, which are served, and rejected ones, which never return."""
    refresh: float = 0.0
    """The share of the seeds, in daily turns, whose --previous looks are made anew."""
    html: Path | None = None
    """Also write a lookbook."""
    title: str = "Lookbook"
    """The lookbook's heading."""
    simulations: int | None = None
    """The search's simulations for each added item; the run's own when absent."""
    looks: int = 1
    """Up to this many different looks for each seed."""
    rules: Literal["wearable", "none"] = "wearable"
    """none is the paper's search: no wearability, and none of the shop's rules."""
    max_items: int = 6
    """The largest look."""
    random_seed: int = 0
    """Changes the sampled looks of --looks."""
    temperature: float = TEMPERATURE
    """Of the sampled looks, as a share of the simulations."""
    set: tuple[str, ...] = ()
    """Constants of the search, such as search.c_puct=7."""
    prompt: str = ""
    """Words that steer the choice of items, such as "summer wedding"."""
    shard: int = 0
    """Which of the seeds' --shards consecutive parts to grow, from 0."""
    shards: int = 1
    """How many machines share the job."""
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
        from uscm_jax.core import devices
        from uscm_jax.generation.looks import LookLine
        from uscm_jax.generation.resuming import resumed
        from uscm_jax.rules.roles import PLACE
        from uscm_jax.runs.settings import read_settings

        seeds = (
            [[item] for item in stylist.data.catalog.ids]
            if self.all
            else [list(self.items or self.photos)]
        )
        job = stylist.generate(
            lines.field("items") if lines else seeds,
            rules="none" if self.rules == "none" else self.shop_rules,
            for_sale_only=self.all,
            search={x.removeprefix("search."): y for x, y in read_settings(None, self.set).items()},
            where=lines.where if lines else lambda _: "--items",
            **{name: getattr(self, name) for name in OPTIONS},
        )
        is_file = self.out and (self.out.is_file() or not self.out.exists())
        with (
            resumed(job, self.out) if self.out and is_file else contextlib.nullcontext(job) as looks
        ):
            if devices.is_leader():
                publish(_told(looks, job), LookLine, self.out, self.html, self.title, stylist)
            else:
                collections.deque(looks, maxlen=0)
        if job.rulebook and not job.rulebook.in_catalogue[PLACE["shoes"]]:
            log.info("The catalogue has no shoes, so the looks were not asked for any")


def _told(looks: Iterable["Look"], job: "Job") -> Iterator["Look"]:
    """The same looks, with a progress bar and a summary. A night that loses most fails."""
    from tqdm import tqdm

    statuses, uses = collections.Counter[str](), collections.Counter[str]()
    seeds, catalog = sum(map(len, job.groups)), job.catalog
    has_look: dict[tuple[str, ...], bool] = collections.defaultdict(bool)  # of seeds for sale
    for look in tqdm(
        looks, "Generating", seeds * job.options.looks, unit=" looks", disable=None, delay=1
    ):
        statuses[look.status] += 1
        uses.update(look.items[len(look.seed) :])
        if look.code is not Status.NOT_FOR_SALE:
            has_look[tuple(look.seed)] |= look.is_ok
        yield look
    log.info(
        "%s",
        "; ".join(f"{count} {status}" for status, count in statuses.most_common()) or "No seeds",
    )
    if job.history.published:
        log.info("%d of %d seeds needed a search", len(job.due), seeds)
        published, have = {look.seed for look in job.history.published}, sum(has_look.values())
        # One shard may have nothing for sale, but a whole shop's night is never left empty.
        had = len(published & has_look.keys() if have or job.options.shards > 1 else published)
        if job.options.for_sale_only and statuses and 2 * have < had:
            remedy = "check the feed and the rules, or leave --previous out to accept this"
            raise InputError("generate", f"{have} seeds have a fit look, where {had} had", remedy)
    if common := [
        f"{item} “{catalog.title(catalog.rows[item])}” ({count})"
        for item, count in uses.most_common(MOST_USED)
        if count > 1
    ]:
        log.info("Most used: %s", ", ".join(common))
