# DDR3-1600: one rank of 8 Gb x8 devices on a 64-bit channel, 12.8 GB/s.
latency: 2
device:
  tck_ns: 1.25
  bus_bits: 64
  ranks: 1
  bank_groups: 1
  banks_per_group: 8
  row_bytes: 16KiB
  timing:
    cl: 11
    cwl: 8
    trcd: 11
    trp: 11
    tras: 28
    trfc: 280
    trefi: 6240
    trrd_s: 6
    trrd_l: 6
    tfaw: 32
    twtr_s: 6
    twtr_l: 6
    twr: 12
    trtp: 6
    tccd_s: 4
    tccd_l: 4
    trtrs: 1
  dual_command: false
  read_queue: 32
  write_queue: 32
  bank_queue: 16
  oldest_first: true
  row_hit_cap: 16
  idle_writes: 0
  write_timeout: 400
  mapping: [channel, bank_group, column, bank, rank, row]
  hashed: true
  # The currents are those of DRAMsim3's DDR3_8Gb_x8_1600.
  power: {devices: 8, vdd: 1.35, idd0: 67, idd2n: 36, idd3n: 51, idd4r: 125, idd4w: 125, idd5: 245}
