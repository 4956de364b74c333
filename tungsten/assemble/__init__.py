"""From a netlist to the modules and links that simulate it."""
