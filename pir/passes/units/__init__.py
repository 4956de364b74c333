"""Passes that write the netlist, and pack it into tiles."""
