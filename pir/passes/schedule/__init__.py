"""The passes that turn statements on whole arrays into loops."""
