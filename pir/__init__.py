"""PIR: compiles Python kernels for a reconfigurable dataflow accelerator."""
