"""Storage: the database with one repository module for each table, and the blobs. The workflow is in `review`."""
