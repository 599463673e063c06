"""Analyses of one search's record."""
