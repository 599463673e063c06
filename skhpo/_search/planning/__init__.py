"""From a search's options and data to its `Plan`."""
