"""Where the nodes and arrows of a diagram go. `arrange` chooses the method."""
