# Eight PCUs, eight PMUs and one channel: quick to route, and easy to fill.
extends: reference
rows: 4
cols: 4
dram:
  channels: 1
