"""Short panels: a few features, and a classifier that needs no others."""
