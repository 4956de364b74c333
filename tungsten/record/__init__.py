"""The script, and the logs and timelines that it asks for."""
