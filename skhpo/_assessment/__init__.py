"""Nested cross-validation, comparisons of models, forecast tests and leak checks."""
