# DDR4-2400: one rank of 8 Gb x8 devices on a 64-bit channel, 19.3 GB/s.
extends: DDR4
device:
  tck_ns: 0.83
  timing:
    cl: 17
    cwl: 12
    trcd: 17
    trp: 17
    tras: 39
    trfc: 420
    trefi: 9360
    tfaw: 26
    twtr_l: 9
    twr: 18
    trtp: 9
