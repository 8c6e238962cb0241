"""`python -m hil.flash`."""

import sys

from hil.flash import main

if __name__ == "__main__":
    sys.exit(main())
