"""What changed between two runs, lane by lane and step by step, and which changes are more than noise."""
