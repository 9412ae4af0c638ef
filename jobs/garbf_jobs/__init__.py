"""Job files, data, sweeps, reports and the live service."""
