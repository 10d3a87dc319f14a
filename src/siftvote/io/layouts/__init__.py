"""From cells to a table: its header, its orientation, its annotations and its sample sheet."""
