"""The recipe that races pairs of a preparation and a learner, and blends the best."""
