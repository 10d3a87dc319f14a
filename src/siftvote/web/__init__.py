"""The page: a front on `Study` for those who would rather click. No analysis lives here."""
