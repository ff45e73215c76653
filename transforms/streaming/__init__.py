"""What the transforms need where their input never ends."""
