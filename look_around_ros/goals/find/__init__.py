"""The goal `find`: search with a detector, and confirm a hit by centring it."""
