"""A design on Tungsten: its inputs, its result, and reruns that ask what if."""
