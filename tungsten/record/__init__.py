"""What a run leaves besides its counters: the script, and its logs and timelines."""
