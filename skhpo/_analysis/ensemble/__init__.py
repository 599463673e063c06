"""Which candidates of a search make an ensemble, and with which weights."""
