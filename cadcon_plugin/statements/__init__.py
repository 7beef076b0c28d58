"""Counterfactual statements in documents, and files of spans."""
