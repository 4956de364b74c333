"""Random NumPy programs, which must also agree with NumPy itself."""
