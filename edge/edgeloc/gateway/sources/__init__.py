"""Where live scans and packets come from. A source is a function that starts feeding a station."""
