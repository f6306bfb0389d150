"""From seeds to looks: jobs, variations, prompts and resuming."""
