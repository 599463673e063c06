"""What can be concluded from scores."""
