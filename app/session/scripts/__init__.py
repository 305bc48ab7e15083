"""The course of a session: `Script`, which every kind extends, and the small kinds."""
