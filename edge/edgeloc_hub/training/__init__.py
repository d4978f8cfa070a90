"""Making models, keeping the earlier ones, and putting one to use."""
