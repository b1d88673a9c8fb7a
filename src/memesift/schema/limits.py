"""The limits on one meme and one request. They apply on every interface."""

from memesift_client.limits import PICTURE_BYTES as PICTURE_BYTES

MEGABYTE = 1024 * 1024

PICTURE_PIXELS = 50_000_000
PICTURE_SIDE = 65_535  # the most that a JPEG or a GIF can have
PICTURE_FRAMES = 1000
ANIMATION_PIXELS = 200_000_000  # summed over its frames
PICTURE_VIEWS = 16
VIDEO_SECONDS = 60
VIDEO_FRAMES = 7500  # a minute at 120 frames a second
VIDEO_FRAME_PIXELS = 9_000_000  # 4K
VIDEO_PIXELS = 4_000_000_000  # summed over its frames: a minute of 1080p at 30 frames a second
VIDEO_SAMPLES_PER_SECOND = 4
VIDEO_FRAMES_SCORED = 6  # counting collages of writing. With decoding, a clip then costs less than ten pictures
TEXT_CHARACTERS = 20_000
TEXT_TOKENS = 30_000
REF_CHARACTERS = 256
NOTE_CHARACTERS = 2000
POLICY_NAME_CHARACTERS = 40
RULE_CHARACTERS = 2000
POLICY_EXAMPLES = 64
ENABLED_POLICIES = 50
BATCH_ITEMS = 64
REQUEST_BYTES = 64 * MEGABYTE

JSON_DEPTH = 32
REQUEST_VALUES = 10_000
HEADER_BYTES = 64 * 1024
BYTES_IN_FLIGHT = 256 * MEGABYTE
"""The total size of the requests that the gateway may hold at once."""
