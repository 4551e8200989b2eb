"""Moving a trained model toward a speaker or a style."""
