"""Reading finished runs, and comparing them in tables and on a page."""
