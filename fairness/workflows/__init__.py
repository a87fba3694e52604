"""Whole pieces of work: fitting, comparing, recalibrating, filling seats, monitoring."""
