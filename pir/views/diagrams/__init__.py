"""What the diagrams of a design show: its blocks, its links, and a run's figures on them."""
