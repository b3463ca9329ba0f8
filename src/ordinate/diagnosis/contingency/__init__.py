"""Cross-classifications: small or nearly noise-free tables, with no cells to hold out."""
