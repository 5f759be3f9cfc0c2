"""Statements to an immutable parameter table, and edits to that table."""
