"""The one loop, and what goes with it while a search runs."""
