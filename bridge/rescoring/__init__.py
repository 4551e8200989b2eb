"""Scorers of lattices, the tuning of their weights, and rescoring a corpus."""
