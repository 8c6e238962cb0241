"""The compiler: a float model in, integer code out."""

import _foretick_imports

_foretick_imports.require_for_command(__name__)
