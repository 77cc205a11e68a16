"""Forecasts: people as of earlier dates, labelled by the window that followed, and scored by a backtest."""
