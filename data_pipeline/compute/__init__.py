"""Compiling, precision and blocks, for the encoders and the outfit models alike."""
