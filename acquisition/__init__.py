"""EEG and events, from streams and from files."""
