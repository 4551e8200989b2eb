"""Training and decoding graphs: words to phones, phones to units in context, units to HMM states."""
