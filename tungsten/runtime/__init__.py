"""What every module stands on: buffers, lane arithmetic, probes, and the compiled forms."""
