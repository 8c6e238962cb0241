"""`python -m hil.monitor`."""

import sys

from hil.monitor import main

if __name__ == "__main__":
    sys.exit(main())
