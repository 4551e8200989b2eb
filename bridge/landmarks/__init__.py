"""Acoustic landmarks and distinctive features (H15), and rescoring lattices with them (H16, H17)."""
