"""The data types that the other packages share. The API's replies are in `memesift_client.replies`."""

import memesift
import memesift_client

# pip lets the distribution memesift-client overwrite our copy. Replies of another version would silently lose fields.
if memesift_client.__version__ != memesift.__version__:
    raise ImportError(
        f"memesift {memesift.__version__} cannot run with memesift-client {memesift_client.__version__}. "
        "memesift has its own copy of the client. Uninstall both, and install memesift again."
    )
