"""From the rows of a table to series: grouped, sorted, and with gaps where rows are absent."""
