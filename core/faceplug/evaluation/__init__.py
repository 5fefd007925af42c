"""Running pipelines on protocols, and measuring what comes out."""
