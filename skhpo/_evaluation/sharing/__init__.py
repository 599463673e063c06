"""Find the work that candidates have in common, and do it once."""
