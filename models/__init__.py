"""Arrays in, arrays out: backbones, frame selectors, heads, training and metrics."""
