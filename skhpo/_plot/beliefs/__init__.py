"""Displays of the models that GP and TPE have of the scores."""
