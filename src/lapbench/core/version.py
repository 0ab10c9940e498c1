"""The version of this copy of the code. A study has its own copy, which may be older than the installed one."""

__version__ = "0.2.0"
