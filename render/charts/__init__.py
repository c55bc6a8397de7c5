"""Charts, timelines and waveforms."""
