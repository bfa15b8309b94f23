"""The typed config: its base class, its top level, how it is read and its reference page."""
