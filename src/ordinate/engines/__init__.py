"""The numerics: arrays in, arrays out. No labels, no pandas, no printing."""
