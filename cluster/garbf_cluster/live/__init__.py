"""Hosting of live streams: shards of a bank, in threads or on Ray actors, rebuilt when they die."""
