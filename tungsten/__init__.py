"""Tungsten: a cycle-level simulator for Plasticine-family dataflow chips."""
