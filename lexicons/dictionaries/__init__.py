"""Pronouncing dictionaries as text: CMUdict, Kaldi, MFA, HTK and Sphinx."""
