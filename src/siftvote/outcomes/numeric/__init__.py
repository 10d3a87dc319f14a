"""A measurement as the target."""
