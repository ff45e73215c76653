"""What every layer shares: tables, options, totals, errors, durations and times."""
