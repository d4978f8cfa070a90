"""Sources feed one station, which locates and tells its sinks. ``wiring.py`` has the tables of both."""
