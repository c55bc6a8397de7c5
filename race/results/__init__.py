"""What a run shows: standings, verdicts, caveats, summaries and comparisons."""
