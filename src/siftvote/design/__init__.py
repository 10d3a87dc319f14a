"""A study's design around any recipe: batches, quality controls, pairs and covariates."""
