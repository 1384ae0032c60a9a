"""Frozen results and their text."""
