"""A JSON API over `Stylist`, and a styling page on top of it. Needs the `serve` extra."""
