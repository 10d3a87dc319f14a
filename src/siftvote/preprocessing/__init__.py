"""Steps that prepare a table, each learnt from training rows."""
