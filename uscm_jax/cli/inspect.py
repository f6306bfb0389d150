"""The inspect command."""

from dataclasses import dataclass
from pathlib import Path

from uscm_jax.cli.outputs import check_outputs


@dataclass(frozen=True)
class Inspect:
    """Show how every product was understood."""

    data: Path
    """A prepared folder."""
    out: Path | None = None
    """The file to write: JSON Lines, or .csv or .parquet. Standard output when absent."""
    html: Path | None = None
    """Also write a page with photos, the doubtful products first."""

    def execute(self) -> None:
        check_outputs(self)
        from data_pipeline.catalog.inspection import ProductLine, products_of
        from data_pipeline.io.files import replacing
        from data_pipeline.io.results import write_results
        from data_pipeline.store.manifest import DATA
        from data_pipeline.store.prepared import open_catalog
        from uscm_jax.pages import cards

        catalog, _ = open_catalog(self.data, DATA.read(self.data))
        products = list(products_of(catalog))
        write_results((each.line for each in products), ProductLine, self.out)
        if self.html:
            shown = sorted(products, key=lambda each: each.rank)[: cards.MOST_CARDS]
            with replacing(self.html) as page:
                cards.write_products(page, shown, len(products), catalog)
