"""A board made of the Python server, for tests of the host that need no compiler."""

import time

from device.foretick import checkpoint
from device.foretick.server import Server
from export.learner import choose
from export.protocol.identity import Identity
from export.reference import Predictor
from hil.emulators import Emulator


class Twin(Emulator):
    def __init__(self, channels=1, program=None, method="rlms", capacity=66, window=128, inputs=0):
        super().__init__()
        self.program, self.learner = program, choose(method, channels, program=program, inputs=inputs)
        model, inputs = program and program.id, self.learner.inputs
        self.identity = Identity("uno", channels, model, self.learner, capacity, window, inputs=inputs)
        self.most_unanswered = self._unanswered = 0
        self.reset()

    def reset(self):
        forecaster = self.learner.reference(self.program and Predictor(self.program))
        self.sent = bytearray()
        self.server = Server(forecaster, self.identity.pack(), self.sent.extend, lambda: 0, checkpoint)

    def send(self, data):
        self._unanswered += len(data)
        self.most_unanswered = max(self.most_unanswered, self._unanswered)
        self.server.feed(data)

    def receive(self, timeout):
        data = bytes(self.sent)
        del self.sent[: len(data)]
        self._unanswered = 0
        if not data:
            time.sleep(min(timeout, 0.001))
        return data

    def close(self):
        pass
