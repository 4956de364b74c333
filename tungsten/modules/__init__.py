"""The simulated hardware, and the bench on which a module is tested alone."""
