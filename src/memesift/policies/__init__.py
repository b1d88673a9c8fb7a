"""The policies that ship with memesift, and how the decisions of several policies become one."""
