"""What every command does, for Python too."""
