"""The forms that a kernel takes, in order: `program`, `contexts`, `units`, and the `blueprint`."""
