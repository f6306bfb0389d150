"""Products and their variants, categories, prices, stock and photos."""
