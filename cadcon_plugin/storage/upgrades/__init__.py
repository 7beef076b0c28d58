"""Bringing what an earlier release stored up to date, once, as it is opened."""
