"""From clips to walks: segmentation, alignment, period and phase."""
