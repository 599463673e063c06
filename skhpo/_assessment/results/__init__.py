"""What assessments return, and how it prints."""
