"""`prepare`: check, gather, encode, and switch."""
