"""Splits, the work of one fold, and the metrics of held-out predictions."""
