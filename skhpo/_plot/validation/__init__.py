"""Displays of splits, nested assessments and forecasts."""
