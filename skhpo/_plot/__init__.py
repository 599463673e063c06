"""Displays. They read only the public state of a search, and import matplotlib on use."""
