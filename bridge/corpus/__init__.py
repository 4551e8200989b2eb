"""Corpora in: folders, Kaldi data directories and Lhotse manifests. Label files out."""
