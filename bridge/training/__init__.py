"""Training from a flat start, as sums of statistics over shards of the corpus."""
