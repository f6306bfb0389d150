"""Devices, metrics, limits and the cache folder."""
