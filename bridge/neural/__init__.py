"""Neural acoustic models, CTC or hybrid, searched through the same graphs as the GMMs."""
