"""The examples in the pages on the bench, the monitor and the protocol."""

import re

from export.protocol.description import Description
from hil import __main__, emulate, flash, monitor
from hil.firmware import Learner, fit, standalone
from hil.monitor.listener import Listener
from hil.target import emulate as start
from tests.tools import examples, need


def blocks(language):
    return [
        code for name in ("bench", "monitor", "protocol") for code in examples(f"reference/{name}", language)
    ]


def test_the_python_examples_run():
    assert len(blocks("python")) == 3
    for example in blocks("python"):
        exec(example, {})


def test_the_commands_have_the_options_shown():
    commands = {"hil": __main__, "hil.emulate": emulate, "hil.flash": flash, "hil.monitor": monitor}
    lines = re.findall(r"^python -m (hil\S*) ([^#\n]*)", "".join(blocks("sh")), re.M)
    assert len(lines) > 5
    for name, options in lines:
        commands[name].parser().parse_args(options.split())


def test_the_description_is_one():
    assert Description.unpack(blocks("json")[0], rate=50, horizon=2).targets == (1,)


def test_the_source_streams_from_an_uno(tmp_path):
    need("avr-gcc", "simavr")
    (tmp_path / "sensor.c").write_text(*blocks("c"))
    alone = standalone.plan(str(tmp_path / "sensor.c"), "uno", rate=20)
    listener, records = Listener(), []
    with start(fit("uno", 1, None, Learner(), alone)) as board:
        while len(records) < 25 and (data := board.receive(20)):
            records += listener.feed(data)
    assert [(record.number, record.overruns) for record in records[:25]] == [(n, 0) for n in range(25)]
