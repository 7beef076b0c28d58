"""What the user is told: errors, notes, progress, terminal tables and templates."""
