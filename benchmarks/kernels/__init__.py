"""One pass of a network: Foretick's kernels beside CMSIS-DSP, emlearn and plain float C."""
