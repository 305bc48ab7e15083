"""What keeps a running session safe: `Session` deals with what happens, and `Conductor` plays blocks."""
