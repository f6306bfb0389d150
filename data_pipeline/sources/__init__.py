"""One module for each layout that `prepare` reads."""
