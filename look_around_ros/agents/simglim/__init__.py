"""The `simglim` agent of WACV 2023: a masked autoencoder that looks where it expects to err."""
