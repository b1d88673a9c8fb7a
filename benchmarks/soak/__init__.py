"""Tests the service under mixed traffic with faults, and under overload."""
