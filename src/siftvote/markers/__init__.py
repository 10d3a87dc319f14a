"""Tests of single features: which differ between the classes, in which direction, and by how much."""
