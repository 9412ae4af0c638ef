"""`krls`: kernel recursive least squares that keeps its most informative centres."""
