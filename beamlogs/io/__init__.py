"""Storage, finding and reading logs, and publishing tables."""
