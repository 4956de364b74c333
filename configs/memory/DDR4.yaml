# DDR4-2000: one rank of 8 Gb x8 devices on a 64-bit channel at 1 GHz, 16 GB/s.
latency: 2
device:
  tck_ns: 1.0
  bus_bits: 64
  ranks: 1
  bank_groups: 4
  banks_per_group: 4
  row_bytes: 8KiB
  timing:
    cl: 14
    cwl: 11
    trcd: 14
    trp: 14
    tras: 33
    trfc: 350
    trefi: 7800
    trrd_s: 4
    trrd_l: 6
    tfaw: 22
    twtr_s: 3
    twtr_l: 8
    twr: 15
    trtp: 8
    tccd_s: 4
    tccd_l: 6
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
  # The currents are those of DRAMsim3's DDR4_8Gb_x8_2400, for want of a slower part.
  power: {devices: 8, vdd: 1.2, idd0: 48, idd2n: 34, idd3n: 43, idd4r: 135, idd4w: 123, idd5: 250}
