"""`python -m pir` is the `pir` command."""

import sys

from pir.cli.main import main

if __name__ == "__main__":
    sys.exit(main())
