"""Importing users' own vectors: reading their files, finding the shots that the rows mean, and storing a channel."""
