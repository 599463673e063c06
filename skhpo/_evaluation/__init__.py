"""From jobs to scores: shared work, workers and the journal."""
