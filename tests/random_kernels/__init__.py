"""Random kernels from the whole language, which must agree in every way of running them."""
