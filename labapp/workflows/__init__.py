"""What a user does, one function each. The window and the command line both call these."""
