"""From the predictions for tiles to whole scenes: as arrays, as GeoTIFFs, and as scores."""
