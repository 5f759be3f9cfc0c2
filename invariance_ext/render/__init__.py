"""Sections of prose and tables to text, HTML and JSON."""
