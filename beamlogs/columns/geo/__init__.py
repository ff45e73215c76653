"""Where addresses are: the databases that tell, and the counts per place."""
