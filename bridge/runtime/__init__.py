"""Executors, caches, failures, stored formats, plug-ins and the helpers of compiled kernels."""
