"""What is derived from a record, and which records count."""
