"""Reading what users type, and validating architectures and netlists."""
