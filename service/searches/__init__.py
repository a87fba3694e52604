"""Searches for a less discriminatory alternative: running them, their reports, and adoption."""
