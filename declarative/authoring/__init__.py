"""Help with writing and mending specs: check, explain and init."""
