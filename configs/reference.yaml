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

# The stages of each operation. A reduction takes those of its operation for each level of its tree.
op_stages: {
  mov: 1, select: 1, and: 1, or: 1, xor: 1, shl: 1, sshr: 1, ushr: 1, sext8: 1, sext16: 1,
  iabs: 1, iadd: 1, isub: 1, imin: 1, imax: 1, umin: 1, umax: 1, imul: 1, imad: 1,
  ieq: 1, ine: 1, ilt: 1, ile: 1, ult: 1, ule: 1,
  fabs: 1, fneg: 1, fadd: 1, fsub: 1, fmul: 1, fmin: 1, fmax: 1, fminimum: 1, fmaximum: 1,
  feq: 1, fne: 1, flt: 1, fle: 1, i2f: 1, u2f: 1, f2i: 1, f2u: 1,
  floor: 1, ceil: 1, trunc: 1, rint: 1, logb: 1, copysign: 1, nextafter: 1, ldexp: 1,

  # One stage is how the original compiler counts these. A real circuit takes several.
  idiv: 1, imod: 1, udiv: 1, umod: 1, fdiv: 1, ffloordiv: 1, fmod: 1, ftruncmod: 1, fnearmod: 1,
  sigmoid: 1,

  # Each of the other functions takes a whole PCU.
  ipow: 6, upow: 6, fpow: 6, sqrt: 6, cbrt: 6, hypot: 6,
  exp: 6, exp2: 6, expm1: 6, log: 6, log2: 6, log10: 6, log1p: 6,
  sin: 6, cos: 6, tan: 6, asin: 6, acos: 6, atan: 6, atan2: 6,
  sinh: 6, cosh: 6, tanh: 6, asinh: 6, acosh: 6, atanh: 6,
  erf: 6, erfc: 6, gamma: 6, lgamma: 6,
}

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

# All 480 tiles take 20,000 cycles, for the "tens of microseconds" that were published.
load:
  tile_bytes: 2000
  bytes_per_cycle: 48

cost:
  tech: 28nm

dram:
  tech: DDR4
  channels: 8
