"""What the command does, with results as NumPy's and xarray's types."""
