"""Ratings and rating studies."""
