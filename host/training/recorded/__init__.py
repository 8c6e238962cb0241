"""From a recording to a forecaster, with no settings. `training` is the way in."""
