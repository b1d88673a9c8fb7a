"""The gateway process: its startup, the operations behind both APIs, its metrics, logs and background tasks.

It checks limits, queues memes and passes bytes. It never loads a model.
"""
