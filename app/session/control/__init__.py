"""What keeps a running session safe: it plays blocks, takes in results and stops the sound at any fault."""
