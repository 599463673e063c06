"""A file of finished evaluations, from which a search resumes."""
