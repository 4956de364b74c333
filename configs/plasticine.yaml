# The grid and memory of Plasticine: 64 PCUs and 64 PMUs, with 51.2 GB/s of DDR3-1600.
extends: reference
rows: 8
cols: 16
dags: 34
mcs: 34
dram:
  tech: DDR3
  channels: 4
