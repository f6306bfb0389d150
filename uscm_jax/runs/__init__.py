"""Recipes, presets and the run folder."""
