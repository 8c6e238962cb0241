"""Answering the bench."""

import time

from . import settings
from .console import Console
from .server import Server
from .store import checkpoints

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def serve(forecaster: "Any", uart: "Any") -> None:
    identity = settings.IDENTITIES[forecaster.method]
    with Console(uart) as console:
        server = Server(forecaster, identity, console.write, time.ticks_us, checkpoints(forecaster))
        while console.open:
            server.feed(console.read(100))
