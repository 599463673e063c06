"""Score a booster as it grows, and stop it when its score no longer improves."""
