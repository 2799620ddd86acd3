"""Convert PyTorch source to MindSpore source."""
