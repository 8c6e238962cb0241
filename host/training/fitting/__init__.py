"""The numerical methods: arrays of examples in, weights out."""
