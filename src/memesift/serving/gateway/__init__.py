"""The process that callers reach. It checks limits, queues and passes bytes; it never loads a model."""
