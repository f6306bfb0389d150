"""Which looks a shop shows."""
