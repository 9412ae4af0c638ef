"""Hosting predictors on Ray actors or in-process, and the MPI decomposition pool."""
