"""Model archives as files."""
