"""Running a session, without a screen."""
