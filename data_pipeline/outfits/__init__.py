"""Outfits as arrays, and their splits, negatives and questions."""
