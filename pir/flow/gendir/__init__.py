"""The generated folder: its files, the status of each pass, and when a result can be reused."""
