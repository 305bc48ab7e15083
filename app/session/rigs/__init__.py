"""What a session works through: processes on the real clock, or the same parts on a simulated one."""
