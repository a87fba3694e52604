"""Deciding with a model: on records one at a time, or on whole frames."""
