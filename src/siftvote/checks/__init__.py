"""What a saved model knows of its training rows, by which it judges new ones."""
