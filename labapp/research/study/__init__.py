"""Comparing forecasters on one insulator, as the published study did and as holds live."""
