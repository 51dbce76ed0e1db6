"""A run's options, its job, and each round of that job."""
