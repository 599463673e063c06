"""What a search refuses before it fits, and how it reports failures."""
