"""What the columns of a table are for, and how its times are written."""
