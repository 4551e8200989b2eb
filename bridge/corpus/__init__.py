"""Corpora in: folders, Kaldi data directories and Lhotse manifests. Label files in and out."""
