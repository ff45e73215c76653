"""Funnels: how many sessions take some steps in order, and where the others went."""
