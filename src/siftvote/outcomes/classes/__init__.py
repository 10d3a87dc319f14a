"""Classes, in order or not, with their thresholds and sets."""
