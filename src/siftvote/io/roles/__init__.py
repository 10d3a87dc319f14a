"""What each column is: a feature of some kind, the class, an identifier, a subject or a batch."""
