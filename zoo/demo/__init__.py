"""The whole path on generated videos, with no network."""
