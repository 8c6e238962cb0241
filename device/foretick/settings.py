"""What was exported. Export keeps this file down to the line of dashes, and writes the rest.

INPUTS and TARGETS have a bit for each channel. HORIZON is 0 without a model. UNITS holds each channel's
origin, as a whole number and a fraction, and its fraction bits. DESCRIPTION is part of a stream's JSON. The
first of LEARNERS is the default; SIZES holds each one's lags, delay and centres, and IDENTITIES its
handshake. RANGES scales the self-test's signal, and CHECKSUMS holds the length and checksum of its start and
of the whole.
"""

from .port import CORE as CORE
from .port import FOLDER as FOLDER
from .port import fastest

TYPE_CHECKING = False
if TYPE_CHECKING:
    UNITS: "tuple[tuple[int, float, int], ...]"

# ruff: noqa: E501
# fmt: off
# ----
ENGINE = fastest(False)
CHANNELS = 1
INPUTS = 0
TARGETS = 1
HORIZON = 0
UNITS = ()
LABELS = ('x1',)
DESCRIPTION = '"channels":["x1"],"origin":[0.0],"targets":[0]'
LEARNERS = ('adaptive', 'rlms')
SIZES = {'adaptive': (8, 1, 37), 'rlms': (4, 1, 9)}
IDENTITIES = {'adaptive': b'\x02\x00\xc0\x01\xe0\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x02\x08\x01%micropython', 'rlms': b'\x02\x00\xc0\x01\xe0\x00\x00\x00\x00\x00\x00\x00\x00\x00\x01\x01\x04\x01\tmicropython'}
RANGES = ((0, 1000),)
CHECKSUMS = {'adaptive': ((24, 77019701), (256, 2971086056)), 'rlms': ((24, 454856840), (256, 1576096596))}
