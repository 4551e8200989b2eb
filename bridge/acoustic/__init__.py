"""Topologies, decision trees, densities and their adaptation."""
