"""Learning one person: training, the level search, the finding and the calibration file."""
