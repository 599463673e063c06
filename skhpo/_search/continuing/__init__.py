"""Warm starts: going on from the rows of an earlier search."""
