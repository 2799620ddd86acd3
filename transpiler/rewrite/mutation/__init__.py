"""The pass that makes changes in place functional."""
