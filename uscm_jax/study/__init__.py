"""Blind comparisons of looks, by people or by a model."""
