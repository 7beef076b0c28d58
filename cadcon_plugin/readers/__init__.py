"""Readers turn a path into examples. They never tokenize."""
