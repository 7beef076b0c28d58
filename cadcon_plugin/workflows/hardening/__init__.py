"""What `cadcon harden` does: from a labelled file to a sturdier model, and the evidence."""
