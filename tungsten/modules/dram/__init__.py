"""The way to DRAM: the MCs' ports, the address map, and each channel's controller and banks."""
