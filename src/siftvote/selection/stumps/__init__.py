"""Selection by boosted stumps."""
