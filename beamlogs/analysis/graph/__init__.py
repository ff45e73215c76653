"""The page graph: pairs of pages that share sessions, and steps from page to page."""
