"""From bytes to cells, labels and numbers: the steps that the formats share."""
