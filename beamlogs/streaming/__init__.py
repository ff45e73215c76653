"""Live input: what to read next, what time it is, and where closed windows go."""
