"""The netlist, as the compiler sees it: what a unit needs of a tile, and its text."""
