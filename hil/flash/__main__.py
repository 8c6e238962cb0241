"""`python -m hil.flash`."""

import sys

from hil.flash import main

sys.exit(main())
