"""What each method and tolerance costs in accuracy, measured on the same rows."""
