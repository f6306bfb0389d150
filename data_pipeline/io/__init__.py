"""Errors, atomic files, tables, lines and fetching."""
