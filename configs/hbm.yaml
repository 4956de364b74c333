# The reference grid with 1 TB/s: four stacks of HBM2, each of eight channels.
extends: reference
dram:
  tech: HBM2
  channels: 32
