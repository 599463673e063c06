"""Fitting a finished search's candidates again: out-of-fold predictions and ensembles."""
