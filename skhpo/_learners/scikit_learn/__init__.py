"""The learners of scikit-learn itself."""
