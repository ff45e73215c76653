"""A page on loopback on which to follow a lead, and the answers behind it."""
