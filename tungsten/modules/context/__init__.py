"""A context: its loops, inputs, registers, access, outputs and taps."""
