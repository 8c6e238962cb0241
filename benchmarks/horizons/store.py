"""Results kept on disk one by one, so that an interrupted run goes on where it stopped."""

import json
import sys
import time
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

from export import modelfile
from export.atomic import write_file
from export.model import Model


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def result(self, key: str, measure: Callable[[], dict[str, Any]]) -> dict[str, Any]:
        path = self.folder / "results" / f"{key}.json"
        if not path.exists():
            print(f"measuring {key}", file=sys.stderr)
            write_file(path, json.dumps(measure()))
        return json.loads(path.read_bytes())

    def model(self, key: str, train: Callable[[], Model]) -> Model:
        """The processor time that training took is in its notes, as "seconds"."""
        folder = self.folder / "models" / key
        if not (folder / modelfile.FILE).exists():
            print(f"training {key}", file=sys.stderr)
            start = time.process_time()
            model = train()
            modelfile.save(
                replace(model, notes=model.notes | {"seconds": time.process_time() - start}), folder
            )
        return modelfile.load(folder)
