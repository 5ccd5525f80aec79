"""Goals that report what has changed: since an earlier look, and on a patrol."""
