"""What the listener hears and sees, and the triggers that time it."""
