"""The BSDS boundary benchmark: matching, curves, reports and plots."""
