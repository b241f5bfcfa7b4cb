"""Getting somebody's attention: sound, digital lines and messages."""
