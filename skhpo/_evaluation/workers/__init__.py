"""Run fits on other threads, processes or machines."""
