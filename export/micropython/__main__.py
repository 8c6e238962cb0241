"""`python -m export.micropython`, in a checkout: renew the files with which mip installs the source."""

import json
from importlib import metadata
from pathlib import Path

from device import foretick
from export.learner import METHODS, choose
from export.micropython.package import ARM_ONLY, PACKAGE, modules, settings_module
from export.micropython.settings import Contents

folder = Path(foretick.__file__).parent
settings = settings_module(Contents(None, choose(METHODS[0], 1), 1), embedded=False)
(folder / "settings.py").write_text(settings, "utf-8")
urls = ",\n".join(
    f"    {json.dumps([f'{PACKAGE}/{name}', name])}" for name in modules() if name not in ARM_ONLY
)
manifest = f'{{\n  "version": "{metadata.version("foretick")}",\n  "urls": [\n{urls}\n  ]\n}}\n'
(folder / "package.json").write_text(manifest, "utf-8")
