# A 20 by 20 checkerboard with 128 GB/s of DDR4. Every key is described in docs/chips.md.
clock_hz: 1e9
rows: 20
cols: 20
pattern:
  - [pcu, pmu]
  - [pmu, pcu]
dags: auto  # one at each end of every row
mcs: auto
lanes: 16
fifo_depth: 16

pcu:
  contexts: 4
  stages: 6
  counters: 16
  registers: 16
  inputs: {vector: 8, scalar: 6, control: 16}
  outputs: {vector: 4, scalar: 4, control: 8}

pmu:
  contexts: 4
  stages: 6
  counters: 32
  registers: 16
  inputs: {vector: 8, scalar: 16, control: 32}
  outputs: {vector: 8, scalar: 8, control: 16}

dag:
  contexts: 4
  stages: 6
  counters: 16
  registers: 16
  inputs: {vector: 0, scalar: 6, control: 16}
  outputs: {vector: 0, scalar: 4, control: 8}

mc:
  inputs: {vector: 2, scalar: 2, control: 0}
  outputs: {vector: 1, scalar: 1, control: 1}

host:
  inputs: {vector: 0, scalar: 64, control: 16}
  outputs: {vector: 0, scalar: 64, control: 8}

sram:
  bytes: 256KiB
  banks: 16
  latency: 2

op_stages: {exp: 6, log: 6, sqrt: 6, tanh: 6, sin: 6, cos: 6}

network:
  static:
    wires: {vector: 3, scalar: 4, control: 8}
    hop_latency: 1
    hop_buffer: 2
  dynamic:
    virtual_channels: 4
    channel_flits: 4
    router_stages: 1
    link_latency: 1
  p2p_latency: 2

mc_buffer: 512

dram:
  tech: DDR4
  channels: 8
