"""One reader for each kind of file. All yield a file's rows as they are."""
