"""The service's limits that the client must know too."""

PICTURE_BYTES = 20 * 1024 * 1024
