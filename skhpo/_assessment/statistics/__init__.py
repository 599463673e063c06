"""Intervals and tests for the losses of outer splits. Nothing here fits a model."""
