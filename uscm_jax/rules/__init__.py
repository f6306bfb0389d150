"""Wearability and a shop's rules, as constraints of the search."""
