"""The review console: its pages, and the routes that only they use."""
