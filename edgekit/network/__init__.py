"""NBED: one network class, its configurations and its weight files."""
