"""Rows of named cells, from any kind of table file."""
