"""What `torchvision.ops` holds."""
