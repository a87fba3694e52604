"""From a table to groups, outcomes and encoded rows."""
