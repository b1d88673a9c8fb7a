"""Storage: the database with a repository module for each main table, and the blobs. The workflow is in `review`."""
