"""Checking rewrites, whoever wrote them."""
