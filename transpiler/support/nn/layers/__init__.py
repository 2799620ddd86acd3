"""The layers and containers that any kind of model uses."""
