"""A study's design: batches, quality controls and pairs."""
