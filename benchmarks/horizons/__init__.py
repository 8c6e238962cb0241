"""Forecast horizons on the systems of Dercole, Sangiorgio and Schmirander."""
