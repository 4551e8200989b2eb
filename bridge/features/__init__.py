"""Front ends, speaker normalisation, and linear projections of frames."""
