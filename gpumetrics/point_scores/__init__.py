"""The scores that judge a clustering by its points alone."""
