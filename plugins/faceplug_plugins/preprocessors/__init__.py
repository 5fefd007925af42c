"""Images to images."""
