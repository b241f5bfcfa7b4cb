"""Trends, waveforms and figures."""
