"""One package for each kind of target. `validation/outcome.py` says what each must give."""
