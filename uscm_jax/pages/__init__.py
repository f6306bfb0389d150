"""Self-contained pages and notebook cells, drawn from results."""
