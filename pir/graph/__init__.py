"""The intermediate representations, their verifiers and their text forms."""
