"""The flags. Nothing here imports a numerical library."""
