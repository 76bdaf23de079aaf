"""Closed regions, contours and drawings, from any detector's map."""
