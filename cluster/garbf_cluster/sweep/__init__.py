"""Runs models over series and scores them, in this process or on Ray actors."""
