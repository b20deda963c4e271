"""Tables, data directories, audio and archives."""
