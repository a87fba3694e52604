"""Attaching outcomes and groups from a dataset of any size, as a job."""
