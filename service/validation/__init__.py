"""Evidence for whoever approves a version: backtests, and the model document."""
