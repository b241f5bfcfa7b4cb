"""Sources of waveforms. Nothing here knows about records, forecasts or alarms."""

from labapp_drivers.source import Source, SourceError, Stream, Volts

__all__ = ["Source", "SourceError", "Stream", "Volts"]
