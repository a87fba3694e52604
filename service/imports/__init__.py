"""Models that were trained elsewhere, made versions like any other."""
