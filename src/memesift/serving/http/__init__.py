"""The HTTP API. `routes/` has the routes, `app.py` assembles them, and the other modules support them."""
