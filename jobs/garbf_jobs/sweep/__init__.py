"""Plans a job's trials, has them evaluated, and ranks them."""
