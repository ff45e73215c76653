"""What the commands share: flags, config, the runner and the terminal."""
