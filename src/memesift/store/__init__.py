"""What a home remembers: rows in a database, and pictures and features as blobs."""
