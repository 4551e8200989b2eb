"""The stored model; decoding and alignment, with their adaptation passes."""
