"""Devices, metrics, bounds and the cache folder."""
