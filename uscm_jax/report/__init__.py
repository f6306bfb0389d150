"""Both papers' experiments, but for their studies with people, as one resumable report."""
