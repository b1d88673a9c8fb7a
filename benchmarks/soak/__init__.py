"""The service under mixed traffic and faults, and under overload."""
