"""The SVM ensemble for a numeric target."""
