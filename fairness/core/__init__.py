"""Errors, values and measures, which all the rest shares."""
