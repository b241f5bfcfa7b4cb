"""Hourly surge levels, and classifying them from the weather."""
