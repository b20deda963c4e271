"""From samples to the frames that a model sees."""
