"""Hyperband's brackets, promotions and proposals."""
