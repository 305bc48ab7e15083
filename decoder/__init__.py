"""From EEG to a score for each trial, causally."""
