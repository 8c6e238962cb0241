"""`python -m hil.monitor`."""

import sys

from hil.monitor import main

sys.exit(main())
