"""Says why a run deadlocked, or what kept it from being faster. `report` starts it."""
