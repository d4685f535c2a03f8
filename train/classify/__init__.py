"""Classifiers of labelled states: their networks, training and calibration."""
