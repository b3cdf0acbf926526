"""What the values in a log mean: `crawls` are records of fetches, and `traces` are runs of agents."""
