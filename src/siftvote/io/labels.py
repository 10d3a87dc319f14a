"""Moved."""

from siftvote.io.roles.labels import unwanted_classes as unwanted_classes
