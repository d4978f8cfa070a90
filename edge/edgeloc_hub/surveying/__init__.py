"""Surveying from a browser: the visits under way, the survey file, and what it covers."""
