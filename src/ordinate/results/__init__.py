"""What methods return: `Ordination`, and protocols for what a result can do."""
