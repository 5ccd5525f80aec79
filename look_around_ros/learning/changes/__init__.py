"""Training and measuring what `since` and `patrol` compare with."""
