"""The walk over a kernel's syntax tree. Its files call one another, as the syntax nests."""
