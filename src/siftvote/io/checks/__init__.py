"""Signs that an accuracy would be too high."""
