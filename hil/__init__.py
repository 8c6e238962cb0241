"""Everything that touches a board: images, emulators, the serial link and the bench."""
