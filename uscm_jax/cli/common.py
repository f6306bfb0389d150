"""What the commands that apply a run share."""

import contextlib
import dataclasses
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import tyro

from data_pipeline.io.errors import InputError
from uscm_jax.cli.machine import Dtype, Hosts
from uscm_jax.rules.options import Rules

if TYPE_CHECKING:
    from uscm_jax import Stylist

File = Annotated[Path, tyro.conf.Positional, tyro.conf.arg(metavar="FILE")]

Several = tyro.conf.UseAppendAction[tuple[tuple[str, ...], ...]]
ShopRules = Annotated[Rules, tyro.conf.arg(name="")]


@dataclass(frozen=True)
class WithStylist:
    run: Path
    """A trained run."""
    data: Path
    """A prepared folder that has the features of the run's encoder."""
    _: dataclasses.KW_ONLY
    out: Path | None = None
    """The file to write: JSON Lines, or .csv or .parquet. Standard output when absent."""
    dtype: Dtype = "float32"
    """Of the model's matrix products."""
    photo: Annotated[Several, tyro.conf.arg(metavar="PATH[=CATEGORY] ...")] = ()
    """Photos from outside the catalogue. Each can then stand in an outfit, with PATH as its id."""

    def stylist(self, hosts: Hosts | None = None) -> "Stylist":
        self._check_outputs()
        (hosts or Hosts()).start_jax()
        from uscm_jax import Stylist

        return Stylist.load(self.run, self.data, self.dtype).with_photos(self.photos)

    @property
    def photos(self) -> dict[Any, str | None]:
        split = (
            (x, None) if Path(x).exists() else (*x.rsplit("=", 1), None)
            for x in sum(self.photo, ())
        )
        return {path: category for path, category, *_ in split}

    def publish(
        self, results: Iterable[Any], html: Path | None, title: str, stylist: "Stylist"
    ) -> None:
        """Writes each result's line, and a page of the first ones if that is asked for."""
        from data_pipeline.io.files import replacing
        from data_pipeline.io.results import write_results
        from uscm_jax.pages import cards

        shown: list[Any] = []
        total = 0

        def records() -> Iterator[dict[str, Any]]:
            nonlocal total
            for result in results:
                total += 1
                if html and total <= cards.MOST_CARDS:
                    shown.append(result)
                yield result.to_json()

        with replacing(html) if html else contextlib.nullcontext() as page:
            write_results(records(), self.out)
            if page:
                cards.write(page, title, shown, total, stylist.catalog)

    def _check_outputs(self) -> None:
        """No result may replace an input, another result, or a part of the run or the data."""
        if self.out and self.out.suffix.casefold() in (".tsv", ".xlsx", ".xls"):
            raise InputError(self.out, "this format is not written", "use .jsonl, .csv or .parquet")
        paths = {
            name: path.resolve() for name, path in vars(self).items() if isinstance(path, Path)
        }
        for name in {"out", "html"} & set(paths):
            for other, path in paths.items():
                is_part = path in paths[name].parents and paths[name].suffix not in (
                    ".jsonl",
                    ".html",
                    ".csv",
                    ".parquet",
                )
                if other != name and (path == paths[name] or (is_part and paths[name].exists())):
                    problem = f"--{name} would overwrite what is given as {other}"
                    raise InputError(getattr(self, name), problem, "choose another name")
