"""Live prediction of many streams: the HTTP service, its client, and the filter for pipes."""
