"""Listing and rendering lenses."""
