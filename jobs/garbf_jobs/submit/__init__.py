"""Sends a job to a Ray cluster or to Slurm, and follows it from its output folder."""
