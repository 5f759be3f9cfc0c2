"""The invariance ladder."""
