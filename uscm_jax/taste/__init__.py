"""What ships trained, and the blend that joins it to any model."""
