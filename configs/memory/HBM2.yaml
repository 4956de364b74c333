# HBM2: one 128-bit channel of an 8 Gb stack, without pseudo-channels, 32 GB/s.
latency: 2
device:
  tck_ns: 1.0
  bus_bits: 128
  ranks: 1
  bank_groups: 4
  banks_per_group: 4
  row_bytes: 2KiB
  timing:
    cl: 14
    cwl: 4
    trcd: 14
    trp: 14
    tras: 34
    trfc: 260
    trefi: 3900
    trrd_s: 4
    trrd_l: 6
    tfaw: 30
    twtr_s: 6
    twtr_l: 8
    twr: 16
    trtp: 5
    tccd_s: 1
    tccd_l: 2
    trtrs: 2
  dual_command: true
  read_queue: 32
  write_queue: 32
  bank_queue: 16
  oldest_first: true
  row_hit_cap: 16
  idle_writes: 0
  write_timeout: 400
  mapping: [channel, bank_group, column, bank, rank, row]
  hashed: true
  # The currents are those of DRAMsim3's HBM2_8Gb_x128.
  power: {devices: 1, vdd: 1.2, idd0: 65, idd2n: 40, idd3n: 55, idd4r: 390, idd4w: 500, idd5: 250}
