"""Run a `Processor`: Python, one record at a time."""
