"""DRAM at command level: the address map, banks, a controller and a channel."""
