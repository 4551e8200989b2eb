"""The word lattice and its algorithms."""
