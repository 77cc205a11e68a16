"""The ensemble: blending, calibration and saving."""
