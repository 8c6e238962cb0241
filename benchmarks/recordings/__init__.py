"""How well training with no settings forecasts recordings."""
