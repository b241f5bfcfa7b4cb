"""Wavelet-GMDH and wavelet-ANFIS forecasts of the leakage current, with their band."""

from labapp.forecast.anfis import fit_anfis
from labapp.forecast.gmdh import fit_gmdh
from labapp.forecast.live import WARM_UP_S, Forecaster

__all__ = ["WARM_UP_S", "Forecaster", "fit_anfis", "fit_gmdh"]
