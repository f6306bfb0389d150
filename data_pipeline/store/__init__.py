"""The prepared folder."""
