"""Everything that touches a board: images, emulators, the serial link and the bench."""

import _foretick_imports

_foretick_imports.require_for_command(__name__)
