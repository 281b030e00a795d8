"""Reading videos: their bytes, their frames and the time of each."""
