"""Stored work, and the worker that runs analyses."""
