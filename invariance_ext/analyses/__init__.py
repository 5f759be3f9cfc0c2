"""Analyses: sequences of edits to a parameter table, each fitted as a joint model."""
