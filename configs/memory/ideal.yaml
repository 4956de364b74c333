# No device: every burst is served after `latency` cycles, however many there are.
latency: 1
