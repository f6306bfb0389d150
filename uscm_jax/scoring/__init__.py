"""The embedded catalogue, and items from outside it."""
