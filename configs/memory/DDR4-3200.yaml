# DDR4-3200: one rank of 8 Gb x8 devices on a 64-bit channel, 25.4 GB/s.
extends: DDR4
device:
  tck_ns: 0.63
  timing:
    cl: 22
    cwl: 16
    trcd: 22
    trp: 22
    tras: 52
    trfc: 560
    trefi: 12480
    trrd_l: 8
    tfaw: 34
    twtr_s: 4
    twtr_l: 12
    twr: 24
    trtp: 12
    tccd_l: 8
  # The currents are those of DRAMsim3's DDR4_8Gb_x8_3200.
  power: {idd0: 57, idd2n: 37, idd3n: 52, idd4r: 168, idd4w: 150}
