"""The four search estimators and their base."""
