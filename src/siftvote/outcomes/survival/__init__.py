"""A time to an event as the target."""
