"""Learning from labelled clips, and testing on clips that had no part in it."""
