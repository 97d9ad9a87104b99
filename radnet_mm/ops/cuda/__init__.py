"""Triton kernels, imported only when a CUDA tensor arrives."""
