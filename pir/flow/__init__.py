"""From a kernel to a checked result: options, designs, runs, the generated folder, sweeps."""
