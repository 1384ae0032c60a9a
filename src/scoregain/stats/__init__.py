"""Numerics on arrays and count tables. No input checks and no I/O."""
