"""Wavelet-GMDH and wavelet-ANFIS forecasts of the leakage current, with their band."""

from labapp.monitor.forecast.anfis import fit_anfis
from labapp.monitor.forecast.gmdh import fit_gmdh
from labapp.monitor.forecast.live import WARM_UP_S, Forecaster

__all__ = ["WARM_UP_S", "Forecaster", "fit_anfis", "fit_gmdh"]
