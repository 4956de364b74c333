"""The options: what each means, where they are set, and how their sources combine."""
