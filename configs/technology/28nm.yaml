# Area and energy at 28 nm and 0.9 V. docs/area-and-energy.md says how each is used, and how far to
# trust it. The sources, of which none measured silicon:
#   [P] Prabhakar et al., "Plasticine", ISCA 2017, tables 3, 5 and 7
#   [Z] Zhang et al., "Scalable Interconnects for Reconfigurable Spatial Architectures", ISCA 2019,
#       and the synthesis results in github.com/yaqiz01/dissertation
#   [H] Horowitz, ISSCC 2014, figure 1.1.9, times 0.51 from 45 nm (Stillmaker and Baas, 2017)
#   [C] CACTI 7.0: one bank of 32-bit words, with one port and low-standby-power cells

um2:
  # [P]: each row of its area table, over the number of such parts in its tile. A buffer there is
  # taken to be 16 deep, and the control to be that of our tiles.
  pcu: {unit: 6479, register: 250, buffer_word: 89.4, control: 22.7}
  pmu: {unit: 1750, register: 958, buffer_word: 28.3, control: 11.9}
  sram_kib: 1857       # [P]; area is linear in size to within 6% in [C]
  sram_bank: 100       # assumed
  channel: 500000      # [P]: its memory controllers, less our DAGs and MCs, over its 4 channels
  crosspoint_bit: 0.6  # [Z]: these two fit the switches with and without a second buffer entry
  hop_buffer_bit: 2.14
  router_bit: 29       # [Z]: these two fit the routers of 512 bits
  router_slot_bit: 13.8

pj:
  # For one lane.
  iadd: 0.051     # [H]
  imul: 1.58      # [H]
  fadd: 0.46      # [H]
  fmul: 1.89      # [H]
  logic: 0.051    # assumed: as iadd
  idiv: 6.3       # assumed: four products
  fdiv: 9.4       # assumed: four products and four sums
  function: 7.1   # assumed: three products and three sums, which fill a PCU
  stage: 1.16     # [P]: the 224 mW of a PCU, less 48 products and 48 sums, over its 96 units
  # For one word.
  register: 0.174     # [Z]: what a second buffer entry adds to a hop
  switch_hop: 0.317   # [Z]: 5.07 pJ for 512 bits, without the idle power
  router_hop: 0.573   # [Z]: these two give 17.2 pJ for a vector in a flit of 16 words,
  router_flit: 0.502  #      and 8.6 pJ for a scalar
  bank_port: 2.1      # [P]: the 524 mW of a PCU and a PMU, less all else here, over 32 words
  bank_kib: [1, 2, 4, 8, 16, 32, 64, 128]  # [C]
  bank_read: [0.516, 0.887, 1.601, 3.01, 3.439, 4.261, 7.257, 9.041]
  bank_write: [0.793, 1.0, 1.385, 2.139, 2.567, 3.39, 5.072, 6.826]
  # For one cycle of a square millimetre that a route passes through, whether or not data moves.
  switch_clock: 626  # [Z]: 75 mW at 1 GHz for 0.12 mm2
  router_clock: 18.8 # [Z]: 2.4 mW at 1 GHz for 0.128 mm2

static_mw_per_mm2: 63.6  # [P]: the 7.2 W of a line through its benchmarks' power, at no tile used
