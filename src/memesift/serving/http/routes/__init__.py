"""The HTTP routes, in one module for each subject.

To add a route, write it in its subject's `create_router`, and give it a role in `auth/roles.py`. A route that has no
role there needs an admin's key. A new module also needs a line in `http/app.py`.

A public route's function name and docstring appear in the OpenAPI document, so it must have a docstring.
"""
