"""Moved."""

from siftvote.io.roles.subjects import merged_subjects as merged_subjects
