"""The record of a search, and `cv_results_`."""
