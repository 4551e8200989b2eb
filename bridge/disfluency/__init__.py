"""Reparanda, edits and alterations in text (H18)."""
