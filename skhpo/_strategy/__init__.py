"""Search strategies: pure functions of the score table."""
