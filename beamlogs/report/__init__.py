"""The report: aggregates from records, shortlists of those, and the page that draws them."""
