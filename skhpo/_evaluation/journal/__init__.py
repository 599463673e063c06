"""A file of finished evaluations, from which a search resumes."""

from skhpo._evaluation.journal.listing import read_journal

__all__ = ["read_journal"]
