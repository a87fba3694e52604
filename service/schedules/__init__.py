"""An audit of each ended period of a model's log."""
