"""What changed: find incidents in counts by minute, and the conditions that explain a window."""
