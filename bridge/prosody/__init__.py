"""Phrase boundaries and prominence, found in aligned speech."""
