"""What all estimators share: base classes, nesting, and the walk over a model's parts."""
