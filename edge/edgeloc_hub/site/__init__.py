"""What the owner sets up: plans, rooms and zones, and the events that zones give."""
