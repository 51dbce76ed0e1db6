"""The typed, frozen form of a spec, and the values that a run makes from it. Imports nothing of ours."""
