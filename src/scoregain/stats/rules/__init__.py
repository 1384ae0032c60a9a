"""Tuning and assessing decision rules."""
