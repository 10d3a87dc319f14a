"""The one flat object that a study fits, validates and saves."""
