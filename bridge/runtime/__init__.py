"""Executors, caches, failures, mapped arrays and the helpers of compiled kernels."""
