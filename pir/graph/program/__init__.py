"""The program: its nodes, and the tools that build, rewrite, verify and print them."""
