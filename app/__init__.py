"""The application: commands, windows, reports and sessions."""
