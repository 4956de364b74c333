# Another name for HBM2.
extends: HBM2
