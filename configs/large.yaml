# A 64 by 64 grid, for designs of thousands of units, with the memory of `hbm`.
extends: hbm
rows: 64
cols: 64
