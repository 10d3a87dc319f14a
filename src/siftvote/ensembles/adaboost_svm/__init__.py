"""Boosted RBF support vector machines."""
