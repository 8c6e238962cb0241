"""The peripherals that unicorn lacks. A board.toml's `peripherals` names a module here."""
