"""Replaying a log: what is sent where, when, and what came of it."""
