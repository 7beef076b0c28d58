"""Measuring a file's rewrites."""
