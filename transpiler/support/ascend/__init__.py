"""What `--target ascend` puts in place of the portable definitions. It has not run on an NPU."""
