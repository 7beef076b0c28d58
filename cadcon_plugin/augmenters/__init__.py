"""Augmenters make variants of the training examples."""
