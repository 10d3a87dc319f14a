"""Tables as numbers, and the roles that travel with their rows."""
