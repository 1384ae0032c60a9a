"""Reading and joining tables."""
