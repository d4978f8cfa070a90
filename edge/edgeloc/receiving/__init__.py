"""Fixed receivers that hear moving tags: which tags the user has named, and what the receivers report."""
