"""What every other part shares: records, verdicts, table columns, config and URLs."""
