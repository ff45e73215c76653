"""What is counted from records."""
