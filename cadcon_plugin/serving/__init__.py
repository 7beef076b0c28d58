"""A run behind HTTP, in the form of Hugging Face's text-classification endpoints."""
