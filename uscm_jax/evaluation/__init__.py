"""Measuring models and the looks that they make."""
