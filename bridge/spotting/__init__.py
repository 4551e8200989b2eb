"""Finding words and phrases in continuous speech (M6 to M8)."""
