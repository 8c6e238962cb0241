"""Signals and learning, in floating point."""

import _foretick_imports

_foretick_imports.require_for_command(__name__)
