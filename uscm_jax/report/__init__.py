"""Both papers' experiments, but for their studies with people, as one resumable report."""

from uscm_jax.report.writing import SECTIONS, write_report

__all__ = ["SECTIONS", "write_report"]
